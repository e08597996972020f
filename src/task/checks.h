// Runs the spec's checks, each in a fresh workbench that holds the captured commit and none of the
// task's ignored files, home or processes. review/verdict.h judges the results.

#pragma once

#include "task/task.h"

namespace mayfly::task {

// Fills in task.record.checks, which start out skipped. Gives up if the task is stopped.
Result<> run_checks(Task& task);

}  // namespace mayfly::task
