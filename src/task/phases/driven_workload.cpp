#include "task/phases/driven_workload.h"

namespace mayfly::task {
namespace {

constexpr int64_t max_replacements = 5;

constexpr const char* news_of_replacement =
    "Mayfly, which supervises this task: the workbench died and was replaced. The workspace and "
    "the home are as they were; /tmp and the processes in the background are gone.";

}  // namespace

Result<RunResult> DrivenWorkload::run(Task& task, const PhaseConfig& phase,
                                      sandbox::Program program, RunConfig config,
                                      BudgetMonitor& monitor) {
  program.arguments.clear();
  config.console = {};
  for (int64_t replaced = 0;;) {
    Result<RunResult> ending = run_session(task, phase, program, config, &monitor);
    if (!ending && ending.error().code != ErrorCode::sandbox_lost) return ending;
    if (ending && (ending->cause != RunResult::Cause::exit || task.stop.is_requested()))
      return ending;
    if (task.stop.is_requested()) return RunResult{.cause = RunResult::Cause::stop};
    if (task.exec_queue.is_finishing()) {
      task.exec_queue.set_finishing(false);
      return RunResult{.status = os::ExitStatus()};
    }
    if (++replaced > max_replacements) {
      return fail(ErrorCode::sandbox_lost, "the workbench died again and again",
                  "Something kills its init; the kernel does that when memory runs out.");
    }
    TRY(task.recorder.save({{EventType::workbench_replaced, {{"times", replaced}}}}));
    task.recorder.pending_warnings().emplace_back(news_of_replacement);
  }
}

}  // namespace mayfly::task
