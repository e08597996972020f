#include "task/phases/workloads.h"

#include "task/phases/agent_workload.h"
#include "task/phases/builtin_workload.h"
#include "task/phases/driven_workload.h"

namespace mayfly::task {
namespace {

class CommandWorkload final : public Workload {
 public:
  Traits traits() const override { return {}; }

  Result<RunResult> run(Task& task, const PhaseConfig& phase, sandbox::Program program,
                        RunConfig config, BudgetMonitor& monitor) override {
    return run_session(task, phase, std::move(program), config, &monitor);
  }
};

}  // namespace

std::unique_ptr<Workload> make_workload(const Task& task, Handover handover) {
  const HostTools& tools = task.workspace.host_tools;
  if (tools.builtin) return std::make_unique<BuiltinWorkload>(*tools.agent, std::move(handover));
  if (tools.agent) return std::make_unique<AgentWorkload>(*tools.agent, std::move(handover));
  if (task.recorder.record().is_driven) return std::make_unique<DrivenWorkload>();
  return std::make_unique<CommandWorkload>();
}

}  // namespace mayfly::task
