// Runs the spec's checks, each in a fresh workbench that holds the captured commit and none of the
// task's ignored files, home or processes. review/verdict.h judges the results.

#pragma once

#include "task/state/task.h"

namespace mayfly::task {

// Runs the checks on the base to fill in `before`. A check that cannot start is the
// last to run, and has the status `error`.
Result<> run_baseline(Task& task);

// Fills in the record's checks, which start out skipped. Gives up if the task is stopped.
Result<> run_checks(Task& task);

}  // namespace mayfly::task
