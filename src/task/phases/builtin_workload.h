// The supervisor's side of the built-in agent: its process, and its own gateway to the model. Both
// outlast a workbench that dies, and the workbench gets neither the model's rule nor its key.

#pragma once

#include "task/phases/agent_workload.h"

namespace mayfly::task {

class BuiltinWorkload final : public AgentWorkload {
 public:
  using AgentWorkload::AgentWorkload;

  Result<RunResult> run(Task& task, const PhaseConfig& phase, sandbox::Program program,
                        RunConfig config, BudgetMonitor& monitor) override;

  // Its memory is in the task's folder.
  void on_repository_moved(Task& /*task*/) override {}
};

}  // namespace mayfly::task
