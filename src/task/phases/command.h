// Runs one attempt of the task's workload, and records how it ended.

#pragma once

#include "task/phases/workload.h"

namespace mayfly::task {

Result<> run_command(Task& task, Workload& workload, const Console& console,
                     SessionObserver* observer = nullptr);

}  // namespace mayfly::task
