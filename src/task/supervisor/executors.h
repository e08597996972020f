// Chooses a task's executor.

#pragma once

#include <memory>

#include "task/phases/executor.h"

namespace mayfly::task {

std::unique_ptr<Executor> make_executor(ExecutorKind kind);

// That of a stored task.
std::unique_ptr<Executor> executor_for(const TaskRecord& record);

}  // namespace mayfly::task
