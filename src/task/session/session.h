// Runs one program for a task in a new workbench, with the services that it needs on the loop.

#pragma once

#include "task/runner/program_runner.h"
#include "task/session/budget_monitor.h"
#include "task/session/sandbox_builder.h"

namespace mayfly::task {

// When this returns, no process of the program is left. The task's own command has a `monitor`,
// whose stopwatch then counts against the time limit.
Result<RunResult> run_session(Task& task, const PhaseConfig& phase, sandbox::Program program,
                              const RunConfig& config, BudgetMonitor* monitor = nullptr);

// Stops the task if `what` ended because it filled the log or ran for budget.time.
void stop_for_budget(Task& task, const RunResult& ending, std::string_view what);

}  // namespace mayfly::task
