// Keeps a workbench with no program of its own, for whoever works it from outside.

#pragma once

#include "task/phases/workload.h"

namespace mayfly::task {

class DrivenWorkload final : public Workload {
 public:
  Traits traits() const override { return {.noun = "workbench", .has_own_status = false}; }

  // Until the task is told to finish or is stopped. A workbench that dies is replaced, with its
  // files.
  Result<RunResult> run(Task& task, const PhaseConfig& phase, sandbox::Program program,
                        RunConfig config, BudgetMonitor& monitor) override;
};

}  // namespace mayfly::task
