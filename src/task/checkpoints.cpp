#include "task/checkpoints.h"

#include <algorithm>

#include <fmt/core.h>

#include "model/json.h"

namespace mayfly::task {
namespace {

using store::FileHistory;

std::map<std::string, Strings> constraints_of(const Spec& spec) {
  std::map<std::string, Strings> constraints{
      {"prohibitions", spec.prohibitions}, {"protect", spec.workspace.protect}, {"checks", {}}};
  if (spec.workspace.write) constraints["write"] = *spec.workspace.write;
  for (const CheckSpec& check : spec.checks) {
    constraints["checks"].push_back(command_text(check.run));
  }
  return constraints;
}

Strings errors_of(const TaskRecord& record) {
  Strings errors;
  for (const Warning& warning : record.warnings) errors.push_back(warning.message);
  for (const Denied& denied : record.denied) errors.push_back(denied.host + ": " + denied.message);
  if (record.agent && !record.agent->failure.empty()) errors.push_back(record.agent->failure);
  if (record.verdict.reason) errors.push_back(record.verdict.reason->message);
  return errors;
}

// Frozen, the workbench is saved as it was at one instant, and spends nothing unwatched.
Result<bool> save_files(Task& task, int64_t number, CheckpointCause cause) {
  const bool is_periodic = cause == CheckpointCause::periodic;
  if (!task.history) task.history = TRY(FileHistory::open_to_save(task.folder, number));
  if ((is_periodic || cause == CheckpointCause::agent) &&
      TRY(task.history->size()) >= task.spec.budget.disk) {
    return fail("checkpoint.no_room", "the checkpoints already take as much as budget.disk");
  }
  bool is_frozen = task.set_frozen && task.set_frozen(true);
  const auto thaw = [&] {
    return std::exchange(is_frozen, false) ? task.set_frozen(false) : Result<>();
  };
  if (const Result<> folded = task.fold_copies ? task.fold_copies() : Result<>(); !folded) {
    TRY(thaw());
    return Failure(folded.error());
  }
  Result<bool> saved = task.history->save(
      number, is_periodic ? FileHistory::When::if_changed : FileHistory::When::always, thaw);
  TRY(thaw());
  return saved;
}

}  // namespace

Checkpoint describe_checkpoint(const Spec& spec, const TaskRecord& record, CheckpointCause cause,
                               std::string detail) {
  Checkpoint checkpoint{.number = record.checkpoint + 1,
                        .time = os::unix_milliseconds(),
                        .cause = cause,
                        .detail = std::move(detail),
                        .objective = spec.objective,
                        .constraints = constraints_of(spec),
                        .claims = record.claims,
                        .agent = record.agent,
                        .model = record.model.empty() ? spec.agent.model : record.model,
                        .checks = record.checks,
                        .errors = errors_of(record),
                        .usage = record.usage,
                        .versions = record.versions};
  for (const Budget budget : all_budgets()) {
    const Allowance one = allowance_of(budget, spec.budget, record.usage);
    if (one.limit && adds_up(budget)) {
      checkpoint.remaining[std::string(to_name(budget))] = as_reported(budget, one.remaining());
    }
  }
  return checkpoint;
}

Result<std::optional<Checkpoint>> take_checkpoint(Task& task, CheckpointCause cause,
                                                  std::string detail) {
  const Result<bool> saved = save_files(task, task.record.checkpoint + 1, cause);
  if (!saved) {
    const Error& error = saved.error();
    TRY(task.save({{"checkpoint.failed", {{"code", error.code}}}}));
    return fail("checkpoint.failed", "no checkpoint was taken: " + error.message, error.hint);
  }
  if (!*saved) return std::optional<Checkpoint>();
  Checkpoint checkpoint = describe_checkpoint(task.spec, task.record, cause, std::move(detail));
  TRY(task.store.add_checkpoint(task.record, checkpoint));
  return std::optional(redacted(std::move(checkpoint), task.store.redaction()));
}

Result<> try_checkpoint(Task& task, CheckpointCause cause, std::string detail) {
  const Result<std::optional<Checkpoint>> taken = take_checkpoint(task, cause, std::move(detail));
  if (taken) return {};
  if (taken.error().code != "checkpoint.failed") return Failure(taken.error());
  const std::string note = fmt::format("At times {}.", taken.error().message);
  if (std::ranges::count(task.record.notes, note) == 0) task.record.notes.push_back(note);
  return {};
}

Result<Response> checkpoint_on_request(Task& task, CheckpointCause cause) {
  return response_for(*TRY(take_checkpoint(task, cause)));
}

Response response_for(const Checkpoint& checkpoint) {
  return {fmt::format("{}\n", checkpoint.number), checkpoint_json(checkpoint)};
}

}  // namespace mayfly::task
