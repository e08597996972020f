// The database's part in retention. Declared in store.h.

#include <algorithm>

#include "store/store.h"

namespace mayfly::store {

Result<Retention> Store::retention(const std::string& id) {
  Retention found;
  TRY(
      database_.run("SELECT keep_content, keep_artifacts, keep_events, keep_metrics FROM contracts "
                    "JOIN tasks ON task = number WHERE id = ?",
                    {id}, [&](const Row& row) -> Result<> {
                      const auto time = [&](int column) { return Duration(row.integer(column)); };
                      found = {time(0), time(1), time(2), time(3)};
                      return {};
                    }));
  return found;
}

Result<Strings> Store::expired_ids(int64_t now) {
  return texts("SELECT id FROM tasks WHERE expires BETWEEN 1 AND ?", {now});
}

Result<std::vector<RetentionKind>> Store::expire(TaskRecord& record, int64_t now) {
  std::vector<RetentionKind> due = due_to_expire(TRY(retention(record.id)), record, now);
  if (due.empty()) return due;
  Strings names;
  for (const RetentionKind kind : due) {
    expire_in(record, kind);
    names.emplace_back(to_name(kind));
  }
  const bool drops_journal = std::ranges::count(due, RetentionKind::events) > 0;
  const bool is_sound = drops_journal && !TRY(audit(record.id)).fault;
  TRY(write_sealed(record.id, Durability::power_loss, [&](SealedWrite& writer) -> Result<> {
    const Event event{EventType::retention_applied, {{"removed", names}}};
    TRY(writer.set_record(record, now));
    TRY(writer.append({&event, 1}));
    if (drops_journal) TRY(writer.drop_earlier_entries(is_sound));
    if (has_expired(record, RetentionKind::content)) {
      // The rows stay, so that a fork or a sibling still does not repeat the call.
      TRY(
          database_.run("UPDATE calls SET content = 'its result has expired' "
                        "WHERE task = ? AND state IN ('succeeded', 'failed')",
                        {record.id}));
    }
    return loses_checkpoints(record) ? forget_checkpoints(record.id) : Result<>();
  }));
  return due;
}

Result<> Store::mark_collected(const TaskRecord& record) {
  const int64_t next = next_expiry(TRY(retention(record.id)), record);
  return database_.run("UPDATE tasks SET expires = ? WHERE id = ?", {next, record.id});
}

Result<bool> Store::is_discarded(const std::string& id) {
  return has_expired(TRY(find(id)), RetentionKind::content);
}

Result<> Store::erase_old_pages() {
  return database_.truncate_log();
}

}  // namespace mayfly::store
