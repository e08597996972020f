// Chooses a task's workload.

#pragma once

#include <memory>

#include "task/phases/workload.h"

namespace mayfly::task {

std::unique_ptr<Workload> make_workload(const Task& task, Handover handover);

}  // namespace mayfly::task
