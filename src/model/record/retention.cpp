#include "model/record/retention.h"

#include <algorithm>

#include "model/record/task_record.h"

namespace mayfly {
namespace {

std::optional<int64_t> expiry_of(const Retention& retention, const TaskRecord& task,
                                 RetentionKind kind) {
  if (is_live(task.state()) || has_expired(task, kind)) return std::nullopt;
  Duration time = retention.of(kind);
  // Held work can be resumed, and then needs its artifacts, its journal and what it has spent.
  if (is_held(task.state())) time = std::max(time, retention.content);
  if (time >= Retention::forever - Duration(task.ended)) return std::nullopt;
  return task.ended + time.count();
}

void drop_quotations(Verdict& verdict) {
  if (!verdict.reason) return;
  verdict.reason->evidence.clear();
  if (cut(verdict.reason->code, '.').first == "agent") {
    verdict.reason->message = "the agent did not go on; what it said has expired";
  }
}

void drop_content(TaskRecord& task) {
  task.claims = {};
  task.notes.clear();
  task.undelivered.clear();
  for (Round& round : task.rounds) round.undelivered.clear();
  if (task.agent) task.agent->failure.clear();
  for (CheckResult& check : task.checks) {
    check.output.clear();
    if (check.doubt) check.doubt->evidence.clear();
  }
  for (Review& review : task.reviews) review.text.clear();
  drop_quotations(task.verdict);
  if (task.overridden) drop_quotations(task.overridden->first);
}

}  // namespace

bool Retention::keeps_as_long_as(const Retention& other) const {
  return std::ranges::all_of(all_retention_kinds,
                             [&](RetentionKind kind) { return of(kind) >= other.of(kind); });
}

bool has_expired(const TaskRecord& task, RetentionKind kind) {
  return std::ranges::count(task.expired, to_name(kind)) > 0;
}

bool loses_checkpoints(const TaskRecord& task) {
  return has_expired(task, RetentionKind::content) || has_expired(task, RetentionKind::artifacts) ||
         has_expired(task, RetentionKind::metrics);
}

std::vector<RetentionKind> due_to_expire(const Retention& retention, const TaskRecord& task,
                                         int64_t now) {
  std::vector<RetentionKind> due;
  for (const RetentionKind kind : all_retention_kinds) {
    const std::optional<int64_t> time = expiry_of(retention, task, kind);
    if (time && *time <= now) due.push_back(kind);
  }
  return due;
}

int64_t next_expiry(const Retention& retention, const TaskRecord& task) {
  int64_t next = 0;
  for (const RetentionKind kind : all_retention_kinds) {
    const std::optional<int64_t> time = expiry_of(retention, task, kind);
    if (time && (next == 0 || *time < next)) next = *time;
  }
  return next;
}

void expire_in(TaskRecord& task, RetentionKind kind) {
  constexpr std::string_view opening = "Removed at the end of their retention: ";
  constexpr auto descriptions = name_list("log, held work and claims", "artifacts",
                                          "the journal's entries", "the figures of its spending");
  if (kind == RetentionKind::content) drop_content(task);
  if (kind == RetentionKind::metrics) task.usage = {};
  task.expired.emplace_back(to_name(kind));

  Strings gone;
  for (const RetentionKind one : all_retention_kinds) {
    if (has_expired(task, one)) gone.emplace_back(descriptions.at(static_cast<size_t>(one)));
  }
  std::erase_if(task.notes, [&](const std::string& note) { return note.starts_with(opening); });
  task.notes.push_back(std::string(opening) + joined(gone, "; ") + ".");
}

}  // namespace mayfly
