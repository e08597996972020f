#include "task/phases/workloads.h"

#include "task/phases/agent_workload.h"
#include "task/phases/builtin_workload.h"
#include "task/phases/driven_workload.h"

namespace mayfly::task {
namespace {

class CommandWorkload final : public Workload {
 public:
  explicit CommandWorkload(std::string message) : message_(std::move(message)) {}

  Traits traits() const override { return {}; }

  Result<RunResult> run(Task& task, const PhaseConfig& phase, sandbox::Program program,
                        RunConfig config, BudgetMonitor& monitor) override {
    const std::string& message = message_.empty() ? task.context.spec.follow_up : message_;
    if (!message.empty()) program.environment["MAYFLY_MESSAGE"] = message;
    return run_session(task, phase, std::move(program), config, &monitor);
  }

 private:
  std::string message_;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const Task& task, Handover handover) {
  const HostTools& tools = task.workspace.host_tools;
  if (handover.only_checks) return std::make_unique<CommandWorkload>("");
  if (tools.builtin) return std::make_unique<BuiltinWorkload>(*tools.agent, std::move(handover));
  if (tools.agent) return std::make_unique<AgentWorkload>(*tools.agent, std::move(handover));
  if (task.recorder.record().is_driven) return std::make_unique<DrivenWorkload>();
  return std::make_unique<CommandWorkload>(std::move(handover.message));
}

}  // namespace mayfly::task
