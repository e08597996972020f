// Puts the files of a checkpoint in place, for a task that is resumed on this machine.

#pragma once

#include "task/phases/executor.h"

namespace mayfly::task {

Result<Restart> restore_files(const TaskContext& context, store::Store& store, StoredWork& work,
                              const TaskPlan& plan, const ResumeRequest& request);

// Refuses a resume that only a person can allow.
Failure for_a_person(ErrorCode code, std::string message, std::string hint);

}  // namespace mayfly::task
