// Carrying an errand out: the same supervisor as anywhere, on a repository made from the bundle.

#pragma once

#include "pod/site.h"
#include "store/store.h"

namespace mayfly::pod {

// Runs or resumes the task to its end. An error says that it never became live here.
Result<> run_errand(Site site);

// For a task that has ended: gives the files at its stop a checkpoint's file, if it is held.
Result<> seal_held_work(const Site& site, store::Store& store);

// Likewise: writes the parcel's result/.
Result<> write_result(const Site& site, store::Store& store);

}  // namespace mayfly::pod
