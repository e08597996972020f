// Goes on with a held task, under the spec that it began with.

#pragma once

#include "task/supervisor/run.h"

namespace mayfly::task {

// As run(). A refusal leaves the task as it was.
Result<TaskRecord> resume(const Host& caller, store::Store& store, const ResumeRequest& request,
                          RunOptions options);

}  // namespace mayfly::task
