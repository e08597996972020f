#include "store/unsealed.h"

namespace mayfly::store {

Result<> write_unsealed(Store& store, const TaskRecord& record, const SpecSnapshot& spec_snapshot,
                        const std::string& cause) {
  Database& database = store.database();
  const UserKey key = TRY(UserKey::obtain(store.home()));
  const bool is_known = TRY(store.knows(record.id));
  // It is never finished, since that is what would seal it.
  SealedWrite writer = TRY(is_known ? SealedWrite::of(database, key, record.id)
                                    : SealedWrite::of_new(database, key, record, spec_snapshot));
  TRY(writer.set_record(record, 0));
  const Event event = recovered_event(cause);
  TRY(writer.append({&event, 1}));
  return database.run("DELETE FROM seals WHERE task = (SELECT number FROM tasks WHERE id = ?)",
                      {record.id});
}

Result<> write_without_spec(Store& store, const TaskRecord& record,
                            const SpecSnapshot& spec_snapshot) {
  return store.database().transaction(Durability::process_crash, [&]() -> Result<> {
    TRY(write_unsealed(store, record, spec_snapshot, "record.lost"));
    return store.database().run(
        "UPDATE contracts SET spec = '' WHERE task = (SELECT number FROM tasks WHERE id = ?)",
        {record.id});
  });
}

Event recovered_event(const std::string& cause) {
  return {EventType::task_recovered, {{"cause", cause}}};
}

Result<bool> was_recovered(Store& store, const std::string& id) {
  return TRY(store.database().integer("SELECT 1 FROM events JOIN tasks ON task = number "
                                      "WHERE id = ? AND type = 'task.recovered' LIMIT 1",
                                      {id})) == 1;
}

}  // namespace mayfly::store
