#include "task/supervisor/resume.h"

#include <fmt/core.h>

#include "agents/prompt.h"
#include "os/tree.h"
#include "review/masking.h"
#include "store/layout.h"
#include "store/unsealed.h"
#include "task/admission/network_policy.h"
#include "task/admission/orders.h"
#include "task/phases/restore.h"
#include "task/state/budgets.h"
#include "task/supervisor/admit.h"
#include "task/supervisor/executors.h"
#include "task/work/resume_lock.h"

namespace mayfly::task {
namespace {

bool has_only_verifying_left(const TaskRecord& record) {
  const State state = record.state();
  const bool lacks_review = record.verdict.reason.value_or(Reason{}).code == no_review_code;
  return record.has_finished && (state == State::interrupted || state == State::stopped ||
                                 state == State::error || lacks_review);
}

Result<TaskPlan> plan_again(const Host& host, store::Store& store, const StoredWork& work,
                            const ResumeRequest& request, bool has_terminal) {
  const store::SpecSnapshot spec_snapshot = TRY(store.spec_snapshot(work.record.id));
  if (store::has_lost_spec(spec_snapshot)) return spec_lost(work.record);
  if (work.repository_lost) return Failure(*work.repository_lost);
  TaskPlan plan{.repository = work.repository, .layers = spec_snapshot.layers};
  plan.repository.prefix = spec_snapshot.prefix;
  for (const Flag& flag : request.budgets) plan.layers.push_back(layer_of(host, flag));
  const Spec with_budgets = TRY(compose_spec(plan.layers));
  if (auto prices = TRY(newer_prices(host, with_budgets)))
    plan.layers.push_back(std::move(*prices));
  plan.spec = TRY(compose_spec(plan.layers));
  plan.spec.name = work.record.name;
  TRY(admit_spec(host, plan, has_terminal));
  TRY(admit_approved(host, plan.spec, work.record));
  return plan;
}

// It can go on without further steps, errors or traffic, unless that is what it was stopped for.
Result<> refuse_spent_budget(store::Store& store, const Spec& spec, const TaskRecord& record) {
  const std::string stopped_for = record.verdict.reason.value_or(Reason{}).code;
  for (const Budget budget : all_budgets()) {
    const std::string_view name = to_name(budget);
    const std::string code = fmt::format("budget.{}", name);
    const bool is_needed = budget == Budget::time || budget == Budget::cpu ||
                           budget == Budget::tokens || budget == Budget::cost ||
                           budget == Budget::model_calls;
    const bool matters = code == stopped_for || (is_needed && !has_only_verifying_left(record));
    const BudgetStatus one = TRY(shared_allowance(store, spec, record, budget));
    if (!is_cumulative(budget) || !matters || !one.has_reached(1)) continue;
    return for_a_person(
        error_code_named(code),
        fmt::format("the task has spent {} of its {} budget of {}", rough_amount(budget, one.used),
                    name, rough_amount(budget, *one.limit)),
        fmt::format("Give a higher total: mayfly resume {} --budget {}={}", record.id, name,
                    suggested_limit(one)));
  }
  return {};
}

std::vector<Event> resumed_events(const Spec& before, const Spec& after, int64_t checkpoint,
                                  const Strings& differences) {
  std::vector<Event> events{{EventType::task_resumed, {{"checkpoint", checkpoint}}}};
  if (!differences.empty()) events.front().data["drift_accepted"] = differences;
  for (const Budget budget : all_budgets()) {
    const std::optional<double> limit = budget_status(budget, after.budget, {}).limit;
    if (!limit || limit == budget_status(budget, before.budget, {}).limit) continue;
    events.push_back(
        {EventType::budget_changed,
         {{"budget", std::string(to_name(budget))}, {"total", exact_amount(budget, *limit)}}});
  }
  return events;
}

Result<> lift_orders(const os::Dir& folder, const ResumeRequest& request) {
  if (request.retry != 0 || request.keeps_orders) return {};
  TRY(store::set_order(folder, store::Order::stop, false));
  TRY(store::set_order(folder, store::Order::pause, false));
  return request.regrants ? store::set_order(folder, store::Order::revoke, false) : Result<>();
}

Event retried_event(const TaskRecord& rejected, int64_t retry) {
  return {EventType::agent_retried,
          {{"reason", rejected.verdict.reason.value_or(Reason{}).code},
           {"commit", rejected.commit},
           {"attempt", retry + 1}}};
}

void revive(TaskRecord& record, Versions versions) {
  const bool only_verifying_is_left = has_only_verifying_left(record);
  forget_attempt(record);
  if (only_verifying_is_left) {
    record.has_finished = true;
    record.exit_code = 0;
  }
  record.verdict = {State::preparing};
  record.is_settled = false;
  record.warnings.clear();
  record.usage.memory = record.usage.processes = 0;
  record.notes.clear();
  record.versions = std::move(versions);
  record.resumed = os::unix_milliseconds();
  record.ended = 0;
}

}  // namespace

Result<TaskRecord> resume(const Host& caller, store::Store& store, const ResumeRequest& request,
                          RunOptions options) {
  const std::string id = TRY(store.resolve(request.from.handle));
  TRY(refuse_if_resuming(store, id));
  os::Dir announcement = TRY(announce_resume(store, id));
  const std::unique_ptr<StoredWork> work = TRY(StoredWork::claim(caller, store, id));
  const Host host = caller.for_repository(work->repository.root);
  TRY(require_held(store, work->record));
  TRY(refuse_if_halted(store, work->record.task_class));
  const bool has_terminal = options.console.terminal.has_value();
  const TaskPlan plan = TRY(plan_again(host, store, *work, request, has_terminal));
  if (plan.spec.agent.provider && !request.regrants &&
      TRY(orders_for(store, work->record)).revoked) {
    return refuse(ErrorCode::task_revoked,
                  "a person has revoked the task's secrets, and its agent needs its key",
                  "Give them back with --regrant.");
  }
  const Spec spec_before = TRY(stored_spec(store, work->record.id));
  const int64_t last = TRY(settle(store, *work, spec_before)).number;

  TaskContext context{host,
                      plan.repository,
                      plan.spec,
                      {},
                      std::move(options.progress),
                      std::move(options.announce),
                      true};
  if (!request.message.empty()) {
    if (!work->record.agent || work->record.agent->interactive) {
      return refuse(ErrorCode::usage, "only an agent with an objective can be given a message",
                    "Leave it out.");
    }
    work->record.has_finished = false;
  }
  TRY(refuse_spent_budget(store, plan.spec, work->record));
  const std::unique_ptr<Executor> executor = executor_for(work->record);
  Restart restart = TRY(executor->prepare_resume(context, store, *work, plan, request));
  TRY(os::remove_tree(work->folder, store::layout::scratch));
  TRY(lift_orders(work->folder, request));

  TaskRecord record = work->record;
  Handover handover{.message = request.message};
  // An agent that has yet to start is told of the baseline, which has yet to run.
  if (record.agent && (record.agent->attempts > 0 || !request.message.empty())) {
    handover.prompt =
        agents::resume_prompt(plan.spec, record, restart.from != last, request.message);
  }
  revive(record, std::move(restart.versions));
  record.notes = std::move(restart.notes);
  std::vector<Event> events = resumed_events(spec_before, plan.spec, restart.from, restart.drift);
  if (!request.message.empty()) events.front().data["message"] = review::masked(request.message);
  if (request.retry != 0) events.push_back(retried_event(work->record, request.retry));
  TRY(store.revive(record, plan.layers, events));
  announcement = {};
  context.folder = std::move(work->folder);
  Task task(std::move(context), store, std::move(record), *options.sandboxes);
  task.workspace.host_tools = plan.host_tools;
  return supervise_task(task, *executor, options, std::move(handover));
}

}  // namespace mayfly::task
