// Runs a program of the host's that reads hostile files, such as a scanner or umoci, in a native
// sandbox of its own. It has no network, and is charged to no budget.

#pragma once

#include "task/runner/isolation.h"
#include "task/runner/program_runner.h"
#include "task/runner/resources.h"
#include "task/runner/stop_controller.h"

namespace mayfly::task {

struct HelperHost {
  const Host& host;
  const os::Dir& folder;  // The task's, where recovery looks for cgroups.
  EventLoop& loop;
  SandboxPool& sandboxes;
  const StopController& stop;  // An urgent stop kills the program.
};

struct HelperProgram {
  sandbox::SandboxConfig sandbox_config;
  sandbox::Program program;
  BudgetSpec limits;
  RunConfig config;
  bool only_reads = false;  // A full disk then does not end it.
};

struct HelperResult {
  RunResult run;
  std::optional<LimitExceeded> exceeded;
};

Result<HelperResult> run_helper(const HelperHost& where, HelperProgram helper);

}  // namespace mayfly::task
