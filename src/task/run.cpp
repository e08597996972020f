#include "task/run.h"

#include "model/version.h"
#include "os/digest.h"
#include "review/verdict.h"
#include "task/agent_run.h"
#include "task/checks.h"
#include "task/setup.h"
#include "task/steps.h"

namespace mayfly::task {
namespace {

// A task's path.
Result<Verdict> follow_path(Task& task, const workspace::Oid& start, const Console& console) {
  TRY(provision(task, start));
  if (std::optional<Verdict> unready = TRY(set_up(task, console))) return *unready;
  TRY(run_baseline(task));
  if (task.stop) return Verdict{State::stopped, task.stop};
  if (std::optional<Verdict> verdict = review::judge_baseline(task.record)) return *verdict;

  Verdict verdict;
  do {
    TRY(run_command(task, console));
    TRY(inspect(task));
    if (!task.stop && !review::judge_before_checks(task.spec, task.record)) TRY(run_checks(task));

    notice_signals(task);
    if (task.stop) return Verdict{State::stopped, task.stop};
    verdict = review::judge(task.spec, task.record);
  } while (TRY(hand_back(task, verdict)));

  if (verdict.state == State::accepted) TRY(deliver(task));
  return verdict;
}

TaskRecord new_record(const Proposal& proposal) {
  const Spec& spec = proposal.spec;
  const std::optional<agents::Agent>& agent = proposal.equipment.agent;
  const std::string what =
      agent ? "Work with " + agent->preset.title : "Run " + command_text(spec.agent.command);
  const std::string purpose = trim(spec.objective).empty() ? what : spec.objective;
  TaskRecord record{.name = spec.name,
                    .task_class = spec.task_class,
                    .owner = spec.owner,
                    .title = shortened(trim(cut(trim(purpose), '\n').first), 200),
                    .repository = proposal.repository.root,
                    .enforcement = {{"isolation", std::string(to_name(spec.environment.isolation))},
                                    {"time", "supervisor"},
                                    {"output", "supervisor"}},
                    .started = os::unix_milliseconds()};
  for (const CheckSpec& check : spec.checks) record.checks.push_back({check.title()});
  if (agent) record.agent = AgentRecord{agent->preset.name, agent->interactive};
  return record;
}

}  // namespace

Result<TaskRecord> run(const Host& host, store::Store& store, const Proposal& proposal,
                       const workspace::Oid& start, RunOptions options) {
  const Spec& spec = proposal.spec;
  Task task{host, store, proposal.repository, spec, options.progress, new_record(proposal)};
  task.spare_workbench = std::move(options.workbench);
  task.announce = options.announce;
  task.equipment = proposal.equipment;
  task.record.base = start;

  const store::Contract contract{spec_to_json(spec), proposal.repository.root, spec.retention};
  const Event created{"task.created",
                      {{"version", std::string(mayfly_version)},
                       {"repository", contract.repository},
                       {"spec_sha256", os::sha256(contract.spec)},
                       {"objective", spec.objective},
                       {"command", spec.agent.command}}};
  task.folder = TRY(store.create(task.record, contract, {&created, 1}));
  options.on_created(task.record);

  Result<Verdict> verdict = follow_path(task, start, options.console);
  if (!verdict) {
    const Error& error = verdict.error();
    const bool is_the_works = error.kind == Error::Kind::fault;
    verdict = Verdict{is_the_works ? State::rejected : State::error,
                      Reason{error.code, error.message, error.hint}};
  }
  TRY(conclude(task, std::move(*verdict)));
  return std::move(task.record);
}

}  // namespace mayfly::task
