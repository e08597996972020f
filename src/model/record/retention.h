// How long after a task's end `gc` leaves each kind of thing that is kept of it.

#pragma once

#include <array>
#include <vector>

#include "model/names.h"
#include "os/clock.h"

namespace mayfly {

struct TaskRecord;

enum class RetentionKind {
  content,  // The log, held work, checkpoints, and the task's words in its record.
  artifacts,
  events,   // The journal.
  metrics,  // The record's usage.
};
constexpr auto names_of(RetentionKind) {
  return name_list("content", "artifacts", "events", "metrics");
}
inline constexpr std::array all_retention_kinds{RetentionKind::content, RetentionKind::artifacts,
                                                RetentionKind::events, RetentionKind::metrics};

struct Retention {
  static constexpr Duration forever = Duration::max();

  Duration content = std::chrono::days(30);
  Duration artifacts = std::chrono::days(30);
  Duration events = forever;
  Duration metrics = forever;

  Duration of(RetentionKind kind) const {
    return std::array{content, artifacts, events, metrics}.at(static_cast<size_t>(kind));
  }
  bool keeps_as_long_as(const Retention& other) const;
};

bool has_expired(const TaskRecord& task, RetentionKind kind);

// Checkpoints hold copies of content, artifacts and metrics, so they go with the first of those.
bool loses_checkpoints(const TaskRecord& task);

// What is past its time at `now`, and still there.
std::vector<RetentionKind> due_to_expire(const Retention& retention, const TaskRecord& task,
                                         int64_t now);

// When the next kind is due, in Unix milliseconds. Zero: never.
int64_t next_expiry(const Retention& retention, const TaskRecord& task);

// Takes the record's own copies of that kind out of it, and says so in it.
void expire_in(TaskRecord& task, RetentionKind kind);

}  // namespace mayfly
