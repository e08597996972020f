#include "task/supervisor/resumed_plan.h"

#include <sys/stat.h>

#include <algorithm>

#include <fmt/core.h>

#include "review/check_command.h"
#include "review/masking.h"
#include "store/layout.h"
#include "store/unsealed.h"
#include "task/admission/network_policy.h"
#include "task/admission/restrictions.h"
#include "task/supervisor/admit.h"
#include "task/work/rounds.h"

namespace mayfly::task {
namespace {

std::vector<Flag> changes_of(const ResumeRequest& request) {
  std::vector<Flag> flags = request.changes;
  if (!request.command.empty()) flags.push_back({"--", command_key, request.command});
  return flags;
}

// A task stays an agent's, a command's or a driven one.
Result<> require_same_workload(const TaskRecord& record, const ResumeRequest& request) {
  const bool is_command = !record.agent && !record.is_driven;
  if (!request.command.empty() && !is_command) {
    return refuse(ErrorCode::usage, "only a task that ran a command can be given another",
                  "Leave out `--` and what follows it.");
  }
  if (!request.message.empty() && (record.agent ? record.agent->interactive : record.is_driven)) {
    return refuse(ErrorCode::usage, "the task takes its instructions while it runs, and no message",
                  "Leave it out.");
  }
  for (const Flag& flag : request.changes) {
    if (record.agent || !flag.key.starts_with("agent.")) continue;
    return refuse(ErrorCode::usage, fmt::format("{} is for a task with an agent", flag.name),
                  "Leave it out.");
  }
  return {};
}

std::vector<Flag> added_flags(const TaskRecord& record, const ResumeRequest& request) {
  std::vector<Flag> flags = changes_of(request);
  if (!is_held(record.state())) {
    flags.push_back({"MESSAGE", follow_up_key, {request.message}});
    // The uncommitted changes that it began with are on its branch.
    if (!record.commit.empty()) flags.push_back({"--dirty", "workspace.dirty", {"false"}});
  }
  if (!flags.empty()) {
    const bool replaces_checks =
        request.only_checks && std::ranges::count(flags, "check", &Flag::key) > 0;
    flags.insert(flags.begin(),
                 {"resume", resume_key, replaces_checks ? Strings{"check"} : Strings()});
  }
  flags.insert(flags.end(), request.budgets.begin(), request.budgets.end());
  return flags;
}

// Edits in submodules are on no branch, so the next round would begin without them.
Result<> refuse_submodule_edits(const StoredWork& work) {
  if (!work.folder.contains(store::layout::submodule_edits)) return {};
  return refuse(
      ErrorCode::usage, "the task edited a submodule, which its branch does not hold",
      fmt::format("Take its work with `mayfly apply {}`, commit that, and start a new task.",
                  work.record.id));
}

// With no check, delivering it would be `accept` without a reason. A fork does not know how far its
// origin got.
Result<> require_check_of_unfinished(const TaskRecord& record, const Spec& spec) {
  if (record.has_finished || !spec.checks.empty() ||
      record.verdict.reason.value_or(Reason{}).code == "fork")
    return {};
  return refuse(
      ErrorCode::usage,
      fmt::format("the task {} did not finish, and has no check to show that its work is done",
                  record.handle()),
      fmt::format("Add --check CMD, or take the work as it is: mayfly accept {} --reason TEXT",
                  record.id));
}

// A layer may hold only a part of its file, so the text alone does not tell.
bool has_changed_since(const SpecLayer& layer, int64_t started) {
  struct stat found{};
  const std::string& path = layer.source.name;
  return !layer.source.is_flag && path.starts_with('/') && ::stat(path.c_str(), &found) == 0 &&
         os::nanoseconds(found.st_mtim) / 1'000'000 > started &&
         os::read_file_if_present(path, max_spec_size).value_or(std::nullopt) != layer.values.at(0);
}

void note_changed_files(TaskRecord& record, const TaskPlan& plan) {
  for (const SpecLayer& layer : plan.layers) {
    if (!has_changed_since(layer, record.started)) continue;
    const std::string note = fmt::format(
        "{} has changed since the task began, and was not read again. `resume` and `recheck` take "
        "changes as flags.",
        valid_utf8(layer.source.name));
    if (std::ranges::count(record.notes, note) == 0) record.notes.push_back(note);
  }
}

// A check that is still in its place keeps what is known of it.
void align_checks(TaskRecord& record, const Spec& spec, const Redact& redact) {
  record.checks.resize(spec.checks.size());
  for (size_t index = 0; index < spec.checks.size(); ++index) {
    const CheckSpec& check = spec.checks[index];
    if (equal_but_for_redaction(record.checks[index].name, check.title())) continue;
    record.checks[index] = {.name = redact(check.title()), .is_held_out = check.is_held_out()};
  }
}

Event changed_event(const Flag& flag) {
  Strings values;
  for (const std::string& value : flag.values) {
    values.push_back(flag.key == "environment.env" ? std::string(cut(value, '=').first)
                                                   : review::masked(value));
  }
  return {EventType::spec_changed, {{"key", flag.key}, {"values", std::move(values)}}};
}

}  // namespace

Result<ResumedPlan> plan_resume(const Host& host, store::Store& store, const StoredWork& work,
                                const ResumeRequest& request, bool has_terminal) {
  const TaskRecord& record = work.record;
  const store::SpecSnapshot spec_snapshot = TRY(store.spec_snapshot(record.id));
  if (store::has_lost_spec(spec_snapshot)) return spec_lost(record);
  if (work.repository_lost) return Failure(*work.repository_lost);
  TRY(require_same_workload(record, request));

  ResumedPlan resumed{{.repository = work.repository, .layers = spec_snapshot.layers}};
  TaskPlan& plan = resumed.plan;
  plan.repository.prefix = spec_snapshot.prefix;
  for (const Flag& flag : added_flags(record, request)) plan.layers.push_back(layer_of(host, flag));
  const Spec changed = TRY(compose_spec(plan.layers));
  if (auto prices = TRY(newer_prices(host, changed))) plan.layers.push_back(std::move(*prices));
  if (!is_held(record.state())) {
    TRY(refuse_submodule_edits(work));
    resumed.base = TRY(next_base(plan.repository, record, changed.workspace.ref));
    plan.spec = changed;
    TRY(inherit_present_restrictions(host, plan));
    if (auto earlier = TRY(hide_earlier_names(host, plan.spec, plan.repository, resumed.base)))
      plan.layers.push_back(std::move(*earlier));
  }
  plan.spec = TRY(compose_spec(plan.layers));
  plan.spec.name = record.name;
  if (request.only_checks) TRY(require_check_of_unfinished(record, plan.spec));
  if (std::ranges::count(request.changes, "check", &Flag::key) > 0) {
    for (const CheckSpec& check : plan.spec.checks) TRY(review::require_exit_status(check.run));
  }
  TRY(admit_spec(host, plan, has_terminal));
  if (record.branch.empty() && earlier_commit(record).empty()) TRY(admit_name(plan));
  TRY(admit_approved(host, plan.spec, record));
  return resumed;
}

std::vector<Event> record_changes(TaskRecord& record, const TaskPlan& plan,
                                  const ResumeRequest& request, const Redact& redact) {
  align_checks(record, plan.spec, redact);
  note_changed_files(record, plan);
  std::vector<Event> events;
  for (const Flag& flag : changes_of(request)) {
    events.push_back(changed_event(flag));
    if (std::ranges::count(record.spec_changes, flag.key) == 0)
      record.spec_changes.push_back(flag.key);
    for (const std::string& value : flag.values) {
      for (Denied& denied : record.denied) {
        if (denied.allow == flag.name + " " + value) denied.allow.clear();
      }
    }
  }
  return events;
}

}  // namespace mayfly::task
