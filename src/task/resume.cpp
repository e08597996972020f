#include "task/resume.h"

#include <fmt/core.h>

#include "agents/prompt.h"
#include "os/tree.h"
#include "store/layout.h"
#include "store/unsealed.h"
#include "task/obedience.h"
#include "task/pod_run.h"
#include "task/reach.h"
#include "task/reconcile.h"
#include "task/resume_lock.h"
#include "task/spending.h"
#include "task/steps.h"
#include "task/versions.h"

namespace mayfly::task {
namespace {

using store::FileHistory;

Failure for_a_person(std::string code, std::string message, std::string hint) {
  return Failure(
      Error{Error::Kind::undecided, std::move(code), std::move(message), std::move(hint)});
}

bool has_only_verifying_left(const TaskRecord& record) {
  const State state = record.state();
  return record.has_finished &&
         (state == State::interrupted || state == State::stopped || state == State::error);
}

Result<Proposal> propose_again(const Host& host, store::Store& store, const StoredWork& work,
                               const Resumption& request, bool has_terminal) {
  const store::Contract contract = TRY(store.contract(work.record.id));
  if (store::has_lost_spec(contract)) return spec_lost(work.record);
  if (work.repository_lost) return Failure(*work.repository_lost);
  Proposal proposal{.repository = work.repository, .layers = contract.layers};
  proposal.repository.prefix = contract.prefix;
  for (const Flag& flag : request.budgets) proposal.layers.push_back(layer_of(host, flag));
  const Spec with_budgets = TRY(compose_spec(proposal.layers));
  if (auto prices = TRY(newer_prices(host, with_budgets)))
    proposal.layers.push_back(std::move(*prices));
  proposal.spec = TRY(compose_spec(proposal.layers));
  proposal.spec.name = work.record.name;
  TRY(admit_spec(host, proposal, has_terminal));
  TRY(admit_approved(host, proposal.spec, work.record));
  return proposal;
}

// Overlays are not synced as they are written, so after a power cut only a checkpoint is sound.
Result<std::optional<int64_t>> last_sound_checkpoint(store::Store& store, const StoredWork& work) {
  const TaskRecord& record = work.record;
  const int64_t boot = os::boot_time();
  const bool lost_power = record.state() == State::interrupted &&
                          std::max(record.started, record.resumed) < boot && boot < record.ended;
  if (!lost_power) return std::optional<int64_t>();
  const int64_t latest = TRY(FileHistory::open_to_save(work.folder, record.checkpoint)).latest();
  const bool has_gone_back =
      TRY(store.checkpoint(record.id, record.checkpoint)).value().cause == CheckpointCause::restore;
  return latest != 0 && !has_gone_back ? std::optional(latest) : std::nullopt;
}

// It can go on without further steps, errors or traffic, unless that is what it was stopped for.
Result<> refuse_spent_budget(Task& task) {
  const std::string stopped_for = task.record.verdict.reason.value_or(Reason{}).code;
  for (const Budget budget : all_budgets()) {
    const std::string_view name = to_name(budget);
    const std::string code = fmt::format("budget.{}", name);
    const bool is_needed = budget == Budget::time || budget == Budget::cpu ||
                           budget == Budget::tokens || budget == Budget::cost ||
                           budget == Budget::model_calls;
    const bool matters =
        code == stopped_for || (is_needed && !has_only_verifying_left(task.record));
    const Allowance one = TRY(allowance(task, budget));
    if (!adds_up(budget) || !matters || !one.has_reached(1)) continue;
    return for_a_person(
        code,
        fmt::format("the task has spent {} of its {} budget of {}", rough_amount(budget, one.used),
                    name, rough_amount(budget, *one.limit)),
        fmt::format("Give a higher total: mayfly resume {} --budget {}={}", task.record.id, name,
                    doubled(one)));
  }
  return {};
}

Result<Strings> judge_drift(const Checkpoint& from, const Versions& now,
                            const Resumption& request) {
  Strings differences = drift(from.versions, now);
  if (differences.empty() || request.accepts_drift) return differences;
  return for_a_person("resume.drift",
                      fmt::format("the environment has changed since checkpoint {}: {}",
                                  from.number, joined(differences, "; ")),
                      "Put it back as it was, or go on all the same with --accept-drift.");
}

// The work as it stood stays, as the checkpoint before.
Result<> go_back(store::Store& store, StoredWork& work, const Checkpoint& to) {
  if (Result<> sealed = seal(work); !sealed) {
    sealed.error().message.insert(0, "the work as it stands cannot be saved first: ");
    sealed.error().hint =
        fmt::format("Go on in a new task: mayfly fork {}@{}", work.record.id, to.number);
    return sealed;
  }
  const Checkpoint copy = adopt(work.record, to, fmt::format("from {}", to.number));
  TRY(TRY(FileHistory::open(work.folder, to.number + 1)).copy_to(work.folder, copy.number));
  TRY(store.add_checkpoint(work.record, copy));
  return FileHistory::restore(work.folder, copy.number);
}

struct Restart {
  int64_t from = 0;  // A checkpoint.
  Versions versions;
  Strings drift;
  Strings notes;
};

// Puts the files of the settled `work` in place.
Result<Restart> restart_here(Task& task, StoredWork& work, const Proposal& proposal,
                             const Resumption& request) {
  const int64_t last = work.record.checkpoint;
  const std::optional<int64_t> sound = TRY(last_sound_checkpoint(task.store, work));
  const Checkpoint from = TRY(
      find_checkpoint(task.store, work.record, request.from.number.value_or(sound.value_or(last))));
  Restart restart{from.number, versions_of(task.host, proposal)};
  restart.drift = TRY(judge_drift(from, restart.versions, request));

  task.progress("saving the work as it stands");
  TRY(FileHistory::restore(work.folder, last));
  if (from.number != last) {
    TRY(go_back(task.store, work, from));
    if (!request.from.number) {
      restart.notes.push_back(
          fmt::format("The machine went down under it, so it went on from checkpoint "
                      "{}. Checkpoint {} has the files as they were found.",
                      from.number, last));
    }
  } else if (const Result<> sealed = seal(work); !sealed) {
    restart.notes.push_back(
        fmt::format("Checkpoint {} was not kept: {}.", last, sealed.error().message));
  }
  return restart;
}

// The pod does what restart_here() does, with the files that came back from the last one.
Result<Restart> restart_in_pod(Task& task, StoredWork& work, const Resumption& request) {
  const Remains remains = TRY(remains_of_pod(work.folder));
  if (remains == Remains::nothing && request.from.number &&
      task.spec.kubernetes.volume_claim.empty()) {
    return refuse("checkpoint.not_found", "its checkpoints were lost with its pod",
                  "Resume it without a number, to start again from the base.");
  }
  const bool goes_on = remains != Remains::result;
  if (!goes_on && (request.from.number || !request.message.empty())) {
    return refuse("checkpoint.not_found", "its pod accepted the work, and kept only that",
                  "Resume it as it is, to have it judged again, or start a new task.");
  }
  TRY(find_cluster(task));
  task.resumed_at = request.from.number;
  task.accepts_drift = request.accepts_drift;
  work.record.cluster->is_collected = !goes_on;
  return Restart{request.from.number.value_or(work.record.checkpoint), work.record.versions};
}

std::vector<Event> resumed_events(const Spec& before, const Spec& after, int64_t checkpoint,
                                  const Strings& differences) {
  std::vector<Event> events{{"task.resumed", {{"checkpoint", checkpoint}}}};
  if (!differences.empty()) events.front().data["drift_accepted"] = differences;
  for (const Budget budget : all_budgets()) {
    const std::optional<double> limit = allowance_of(budget, after.budget, {}).limit;
    if (!limit || limit == allowance_of(budget, before.budget, {}).limit) continue;
    events.push_back(
        {"budget.changed",
         {{"budget", std::string(to_name(budget))}, {"total", exact_amount(budget, *limit)}}});
  }
  return events;
}

Result<> lift_orders(const os::Dir& folder, const Resumption& request) {
  if (request.retry != 0 || request.keeps_orders) return {};
  TRY(store::set_order(folder, store::Order::stop, false));
  TRY(store::set_order(folder, store::Order::pause, false));
  return request.regrants ? store::set_order(folder, store::Order::revoke, false) : Result<>();
}

Event retried_event(const TaskRecord& rejected, int64_t retry) {
  return {"agent.retried",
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

Result<TaskRecord> resume(const Host& caller, store::Store& store, const Resumption& request,
                          RunOptions options) {
  const std::string id = TRY(store.resolve(request.from.handle));
  TRY(refuse_if_resuming(store, id));
  os::Dir announcement = TRY(announce_resume(store, id));
  const std::unique_ptr<StoredWork> work = TRY(StoredWork::claim(caller, store, id));
  const Host host = caller.for_repository(work->repository.root);
  TRY(require_held(store, work->record));
  TRY(refuse_if_halted(store, work->record.task_class));
  const bool has_terminal = options.console.terminal.has_value();
  const Proposal proposal = TRY(propose_again(host, store, *work, request, has_terminal));
  if (proposal.spec.agent.provider && !request.regrants &&
      TRY(orders_for(store, work->record)).revoked) {
    return refuse("task.revoked",
                  "a person has revoked the task's secrets, and its agent needs its key",
                  "Give them back with --regrant.");
  }
  const Spec spec_before = TRY(stored_spec(store, work->record.id));
  const int64_t last = TRY(settle(store, *work, spec_before)).number;

  Task task{host, store, proposal.repository, proposal.spec, options.progress, work->record};
  if (!request.message.empty()) {
    if (!task.record.agent || task.record.agent->interactive) {
      return refuse("usage", "only an agent with an objective can be given a message",
                    "Leave it out.");
    }
    task.record.has_finished = work->record.has_finished = false;
  }
  TRY(refuse_spent_budget(task));
  Restart restart = TRY(task.record.cluster ? restart_in_pod(task, *work, request)
                                            : restart_here(task, *work, proposal, request));
  TRY(os::remove_tree(work->folder, store::layout::scratch));
  TRY(lift_orders(work->folder, request));

  task.record = work->record;
  task.is_resumed = true;
  // An agent that has yet to start is told of the baseline, which has yet to run.
  if (task.record.agent && (task.record.agent->attempts > 0 || !request.message.empty())) {
    task.next_prompt =
        agents::resume_prompt(task.spec, task.record, restart.from != last, request.message);
  }
  task.persons_message = request.message;
  task.earlier_time = task.record.usage.time;
  revive(task.record, std::move(restart.versions));
  task.record.notes = std::move(restart.notes);
  std::vector<Event> events = resumed_events(spec_before, task.spec, restart.from, restart.drift);
  if (!request.message.empty()) events.front().data["message"] = review::masked(request.message);
  if (request.retry != 0) events.push_back(retried_event(work->record, request.retry));
  TRY(store.revive(task.record, proposal.layers, events));
  announcement = {};
  task.folder = std::move(work->folder);
  return supervise_task(task, proposal, std::move(options));
}

}  // namespace mayfly::task
