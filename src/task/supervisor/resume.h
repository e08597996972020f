// Goes on with a task that has ended: with its held work, or else in a new round.

#pragma once

#include "task/supervisor/run.h"

namespace mayfly::task {

// As run(). A refusal leaves the task as it was.
Result<TaskRecord> resume(const Host& caller, store::Store& store, const ResumeRequest& request,
                          RunOptions options);

}  // namespace mayfly::task
