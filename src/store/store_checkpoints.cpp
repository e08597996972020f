// What the store keeps so that a task can go on: its spec's layers and its checkpoints. Declared in
// store.h.

#include <unistd.h>

#include "model/record/json.h"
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
  return write_sealed(record.id, Durability::power_loss, [&](SealedWrite& writer) -> Result<> {
    TRY(refuse_duplicate_name(record, TRY(spec_snapshot(record.id)).repository));
    TRY(update_record(writer, record));
    TRY(writer.set_layers(layers));
    return writer.append(events);
  });
}

Result<> Store::create_fork(TaskRecord& record, const SpecSnapshot& spec_snapshot,
                            const Event& event, const Checkpoint& first) {
  TRY(checked(::fsync(tasks_.fd()), "sync", tasks_.path()));
  return insert_task(record, spec_snapshot, Durability::power_loss,
                     [&](SealedWrite& writer) -> Result<> {
                       TRY(writer.append({&event, 1}));
                       return insert_checkpoint(writer, record, first);
                     });
}

Result<> Store::insert_checkpoint(SealedWrite& writer, TaskRecord& record,
                                  const Checkpoint& checkpoint) {
  record.checkpoint = checkpoint.number;
  record.is_settled = !is_live(record.state());
  TRY(update_record(writer, record));
  TRY(database_.run(
      "INSERT INTO checkpoints SELECT number, ?, ? FROM tasks WHERE id = ?",
      {checkpoint.number, checkpoint_json(redacted(checkpoint, redact_)), record.id}));
  Event event{EventType::checkpoint_taken,
              {{"number", checkpoint.number}, {"cause", std::string(to_name(checkpoint.cause))}}};
  if (!checkpoint.detail.empty()) event.data["detail"] = checkpoint.detail;
  return writer.append({&event, 1});
}

Result<> Store::add_checkpoint(TaskRecord& record, const Checkpoint& checkpoint,
                               std::span<const Event> events) {
  const auto before = std::pair(record.checkpoint, record.is_settled);
  Result<> added = write_sealed_with_reserve(record, Durability::power_loss,
                                             [&](SealedWrite& writer) -> Result<> {
                                               TRY(insert_checkpoint(writer, record, checkpoint));
                                               return writer.append(events);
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
