#include "task/phases/local_executor.h"

#include "review/verdict.h"
#include "task/image/image.h"
#include "task/phases/checks.h"
#include "task/phases/command.h"
#include "task/phases/inspect.h"
#include "task/phases/provision.h"
#include "task/phases/restore.h"
#include "task/phases/setup.h"
#include "task/phases/siblings.h"
#include "task/phases/workloads.h"

namespace mayfly::task {
namespace {

Result<> provision_here(Task& task, Workload& workload) {
  // A base that is nearly built is worth the wait, for the resume.
  const os::InterruptHandler interrupts = task.control.interrupt_slow_work(kill_timeout);
  if (TRY(provision(task)).has_repository_moved) workload.on_repository_moved(task);
  return add_checkout_files(task);
}

}  // namespace

Result<> LocalExecutor::prepare(const Host& host, store::Store& store, const Spec& spec,
                                TaskRecord& /*record*/) {
  const std::unique_ptr<WorkspaceDriver> driver = TRY(choose_workspace_driver(host, store.home()));
  return require_support(driver->support(), spec);
}

Result<Restart> LocalExecutor::prepare_resume(const TaskContext& context, store::Store& store,
                                              StoredWork& work, const TaskPlan& plan,
                                              const ResumeRequest& request) {
  return restore_files(context, store, work, plan, request);
}

Result<Verdict> LocalExecutor::execute(Task& task, const Console& console, Handover handover) {
  const std::unique_ptr<Workload> workload = make_workload(task, std::move(handover));
  TRY(provision_here(task, *workload));
  TRY(task.control.catch_signals());
  TRY(provide_image(task));
  if (std::optional<Verdict> unready = TRY(set_up(task, console))) return *unready;
  if (workload->traits().is_agent) TRY(run_baseline(task));
  TRY(yield_to_winner(task));
  if (task.stop.is_requested()) return task.stop.verdict();
  const TaskRecord& record = task.recorder.record();
  if (std::optional<Verdict> verdict = review::judge_baseline(record)) return *verdict;

  for (;;) {
    if (!record.has_finished) TRY(run_command(task, *workload, console));
    const size_t lasting_notes = record.notes.size();  // Later ones are about one attempt.
    if (!task.stop.orders().halted) TRY(inspect(task));
    if (!task.stop.is_requested() && !review::judge_before_checks(task.context.spec, record))
      TRY(run_checks(task));

    TRY(task.control.poll());
    if (task.stop.is_requested()) return task.stop.verdict();
    Verdict verdict = review::judge(task.context.spec, record);
    if (!TRY(workload->retry_after(task, verdict, lasting_notes))) return verdict;
  }
}

}  // namespace mayfly::task
