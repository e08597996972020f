// What the store keeps so that a task can go on: its spec's layers and its checkpoints. Declared in
// store.h.

#include <unistd.h>

#include "model/json.h"
#include "store/store.h"

namespace mayfly::store {

Result<std::vector<SpecLayer>> Store::layers(const std::string& id) {
  std::vector<SpecLayer> found;
  const auto add = [&](const Row& row) -> Result<> {
    SpecLayer layer{{row.text(0), row.text(1), row.text(2), !row.text(3).empty()}, row.text(3)};
    const std::string content = row.text(4);
    for (std::string_view rest = content; !rest.empty(); rest = cut(rest, '\0').second) {
      layer.values.emplace_back(cut(rest, '\0').first);
    }
    found.push_back(std::move(layer));
    return {};
  };
  TRY(database_.run(
      "SELECT layers.name, directory, home, key, content FROM layers JOIN tasks ON task = number "
      "WHERE id = ? ORDER BY position",
      {id}, add));
  return found;
}

Result<> Store::revive(const TaskRecord& record, const std::vector<SpecLayer>& layers,
                       std::span<const Event> events) {
  keep_reserve();
  return amend(record.id, Durability::power_loss, [&](Amendment& amendment) -> Result<> {
    TRY(refuse_live_namesake(record, TRY(contract(record.id)).repository));
    TRY(update_record(amendment, record));
    TRY(amendment.set_layers(layers));
    return amendment.append(events);
  });
}

Result<> Store::create_fork(TaskRecord& record, const Contract& contract, const Event& event,
                            const Checkpoint& first) {
  TRY(checked(::fsync(tasks_.fd()), "sync", tasks_.path()));
  return insert_task(record, contract, Durability::power_loss,
                     [&](Amendment& amendment) -> Result<> {
                       TRY(amendment.append({&event, 1}));
                       return insert_checkpoint(amendment, record, first);
                     });
}

Result<> Store::insert_checkpoint(Amendment& amendment, TaskRecord& record,
                                  const Checkpoint& checkpoint) {
  record.checkpoint = checkpoint.number;
  record.is_settled = !is_live(record.state());
  TRY(update_record(amendment, record));
  TRY(database_.run(
      "INSERT INTO checkpoints SELECT number, ?, ? FROM tasks WHERE id = ?",
      {checkpoint.number, checkpoint_json(redacted(checkpoint, redact_)), record.id}));
  Event event{"checkpoint.taken",
              {{"number", checkpoint.number}, {"cause", std::string(to_name(checkpoint.cause))}}};
  if (!checkpoint.detail.empty()) event.data["detail"] = checkpoint.detail;
  return amendment.append({&event, 1});
}

Result<> Store::add_checkpoint(TaskRecord& record, const Checkpoint& checkpoint,
                               std::span<const Event> events) {
  const auto before = std::pair(record.checkpoint, record.is_settled);
  Result<> added =
      amend_with_reserve(record, Durability::power_loss, [&](Amendment& amendment) -> Result<> {
        TRY(insert_checkpoint(amendment, record, checkpoint));
        return amendment.append(events);
      });
  if (!added) std::tie(record.checkpoint, record.is_settled) = before;
  return added;
}

Result<std::optional<Checkpoint>> Store::checkpoint(const std::string& id, int64_t number) {
  const Strings found = TRY(texts(
      "SELECT document FROM checkpoints JOIN tasks ON task = number WHERE id = ? AND position = ?",
      {id, number}));
  if (found.empty()) return std::optional<Checkpoint>();
  return std::optional(TRY(parse_checkpoint(found.front())));
}

Result<std::vector<Checkpoint>> Store::checkpoints(const std::string& id) {
  std::vector<Checkpoint> found;
  for (const std::string& document :
       TRY(texts("SELECT document FROM checkpoints JOIN tasks ON task = number WHERE id = ? "
                 "ORDER BY position",
                 {id}))) {
    found.push_back(TRY(parse_checkpoint(document)));
  }
  return found;
}

Result<> Store::forget_checkpoints(const std::string& id) {
  return database_.run(
      "DELETE FROM checkpoints WHERE task = (SELECT number FROM tasks WHERE id = ?)", {id});
}

}  // namespace mayfly::store
