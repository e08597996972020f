#include "task/run.h"

#include <fmt/core.h>

#include "review/verdict.h"
#include "task/agent_run.h"
#include "task/attempts.h"
#include "task/checks.h"
#include "task/copying.h"
#include "task/escalation.h"
#include "task/image.h"
#include "task/obedience.h"
#include "task/operator_line.h"
#include "task/pod_run.h"
#include "task/redacting.h"
#include "task/setup.h"
#include "task/steps.h"
#include "task/uncommitted.h"
#include "task/versions.h"

namespace mayfly::task {
namespace {

Verdict stopped(const Task& task) {
  return {task.stop->code == blocked_code ? State::blocked : State::stopped, task.stop};
}

Result<Verdict> deliver_if_accepted(Task& task, const Verdict& verdict) {
  if (verdict.state != State::accepted) return verdict;
  const os::Dir acting = TRY(begin_acting(task));
  if (task.orders.frozen) task.request_stop(frozen_reason(task.record));
  const os::Fd turn = TRY(take_turn_to_deliver(task));
  if (task.stop) return stopped(task);
  TRY(deliver(task));
  return verdict;
}

// A task's path.
Result<Verdict> follow_path(Task& task, const Console& console) {
  TRY(provision(task));
  TRY(provide_image(task));
  if (std::optional<Verdict> unready = TRY(set_up(task, console))) return *unready;
  TRY(run_baseline(task));
  TRY(yield_to_winner(task));
  if (task.stop) return stopped(task);
  if (std::optional<Verdict> verdict = review::judge_baseline(task.record)) return *verdict;

  Verdict verdict;
  do {
    if (!task.record.has_finished) TRY(run_command(task, console));
    if (!task.orders.halted) TRY(inspect(task));
    if (!task.stop && !review::judge_before_checks(task.spec, task.record)) TRY(run_checks(task));

    TRY(notice_requests(task));
    if (task.stop) return stopped(task);
    verdict = review::judge(task.spec, task.record);
  } while (TRY(hand_back(task, verdict)));
  return deliver_if_accepted(task, verdict);
}

// That of a task on a cluster. Its pod follows the one above, in a repository of its own.
Result<Verdict> follow_path_through_pod(Task& task, const Console& console) {
  TRY(provision(task));
  TRY(yield_to_winner(task));
  const std::optional<Verdict> settled = TRY(run_in_pod(task, console));
  TRY(inspect_returned(task));
  TRY(notice_requests(task));
  if (task.stop) return stopped(task);
  return settled ? *settled : deliver_if_accepted(task, review::judge(task.spec, task.record));
}

// What was already stopping the task, such as a full disk, is the better explanation.
Verdict verdict_for(Task& task, const Error& error) {
  if (task.stop) {
    task.record.notes.push_back(fmt::format("While it stopped: {}.", error.message));
    return stopped(task);
  }
  const bool is_the_works = error.kind == Error::Kind::fault;
  return {is_the_works ? State::rejected : State::error,
          Reason{error.code, error.message, error.hint}};
}

TaskRecord new_record(const Proposal& proposal, const Redact& redact) {
  const Spec& spec = proposal.spec;
  const std::optional<agents::Agent>& agent = proposal.equipment.agent;
  std::string what =
      agent ? "Work with " + agent->preset.title : "Run " + command_text(spec.agent.command);
  if (spec.agent.is_driven) what = "Work in a created workbench";
  const std::string purpose = redact(trim(spec.objective).empty() ? what : spec.objective);
  TaskRecord record{.name = spec.name,
                    .task_class = spec.task_class,
                    .owner = spec.owner,
                    .title = shortened(trim(cut(trim(purpose), '\n').first), 200),
                    .repository = proposal.repository.root,
                    .enforcement = {{"isolation", std::string(to_name(spec.environment.isolation))},
                                    {"time", "supervisor"},
                                    {"output", "supervisor"}},
                    .started = os::unix_milliseconds()};
  record.is_driven = spec.agent.is_driven;
  for (const CheckSpec& check : spec.checks) record.checks.push_back({redact(check.title())});
  if (agent) record.agent = AgentRecord{agent->preset.name, agent->interactive};
  return record;
}

}  // namespace

Result<TaskRecord> run(const Host& host, store::Store& store, const Proposal& proposal,
                       const workspace::Oid& start, RunOptions options) {
  const Spec& spec = proposal.spec;
  const workspace::Repository& repository = proposal.repository;
  const Host guarded = host.for_repository(repository.root);
  store.redact_with(redaction_for(spec, host.environment));
  Task task{
      guarded, store, repository, spec, options.progress, new_record(proposal, store.redaction())};
  task.record.id = options.id;
  task.record.base = start;
  task.record.attempt = options.attempt;
  task.record.versions = versions_of(host, proposal);

  TRY(refuse_if_halted(store, spec.task_class));
  TRY(spec.on == Place::kubernetes ? find_cluster(task)
                                   : check_workspace_choice(host, store.home(), spec));
  std::optional<UncommittedChanges> dirty =
      TRY(admit_uncommitted(guarded, spec, repository, store.home()));
  if (dirty) task.record.uncommitted = dirty->paths();
  const store::Contract contract{redacted_json(spec_to_json(spec), store.redaction()),
                                 repository.root, spec.retention, repository.prefix,
                                 proposal.layers};
  const Event created = created_event(spec, contract);
  task.folder = TRY(store.create(task.record, contract, {&created, 1}));
  if (dirty && dirty->give_to(task.folder)) task.dirty_commit = dirty->commit();
  dirty.reset();
  return supervise_task(task, proposal, std::move(options));
}

Result<TaskRecord> supervise_task(Task& task, const Proposal& proposal, RunOptions options) {
  task.spare_workbench = std::move(options.workbench);
  task.announce = options.announce;
  task.equipment = proposal.equipment;
  // First, so that whoever learns of the task can call it.
  Result<Counter> line = open_operator_line(task.folder);
  if (line) task.operator_line = std::move(*line);
  options.on_created(task.record);

  const auto follow = task.record.cluster ? follow_path_through_pod : follow_path;
  const Result<Verdict> verdict = line ? follow(task, options.console) : Failure(line.error());
  TRY(conclude(task, verdict ? *verdict : verdict_for(task, verdict.error())));
  TRY(stop_siblings(task));
  TRY(finish_escalations(task));
  return std::move(task.record);
}

}  // namespace mayfly::task
