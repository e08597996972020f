// Runs a job spec with the ordinary supervisor, in a repository created from the git bundle.

#pragma once

#include "pod/context.h"
#include "store/store.h"

namespace mayfly::pod {

// Runs or resumes the task to its end. An error says that it never became live here.
Result<> run_job(PodContext context);

// For a task that has ended: gives the files at its stop a checkpoint's file, if it is held.
Result<> seal_held_work(const PodContext& context, store::Store& store);

// For a task that has ended: writes result/ in the transfer directory.
Result<> write_result(const PodContext& context, store::Store& store);

}  // namespace mayfly::pod
