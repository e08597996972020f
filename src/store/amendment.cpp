#include "store/amendment.h"

#include "model/json.h"
#include "os/digest.h"

namespace mayfly::store {

Result<Amendment> Amendment::of_new(Database& database, const UserKey& key,
                                    const TaskRecord& record, const Contract& contract) {
  const std::string json = record_json(record);
  const std::string group = record.attempt ? record.attempt->group : "";
  const int64_t task = TRY(database.integer(
      "INSERT INTO tasks (id, name, sibling, live, expires, record) VALUES (?, ?, ?, 1, 0, ?) "
      "RETURNING number",
      {record.id, record.name, group, json}));
  const Retention& keep = contract.retention;
  TRY(database.run("INSERT INTO contracts VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                   {task, contract.spec, contract.repository, contract.prefix, keep.content.count(),
                    keep.artifacts.count(), keep.events.count(), keep.metrics.count()}));
  Amendment amendment(database, key, record.id, task);
  amendment.seal_.record = os::sha256(json);
  amendment.seal_.key = key_hint(key);
  TRY(amendment.insert_layers(contract.layers));
  return amendment;
}

Result<Amendment> Amendment::of(Database& database, const UserKey& key, const std::string& id) {
  Amendment amendment(database, key, id,
                      TRY(database.integer("SELECT number FROM tasks WHERE id = ?", {id})));
  const Seal found = TRY(read_seal(database, amendment.task_)).value_or(Seal());
  Seal& seal = amendment.seal_ = found;
  seal.last = 0;
  seal.head = JournalEntry().hash;
  TRY(database.run("SELECT seq, hash FROM events WHERE task = ? ORDER BY seq DESC LIMIT 1",
                   {amendment.task_}, [&](const Row& row) -> Result<> {
                     seal.last = row.integer(0);
                     seal.head = row.text(1);
                     return {};
                   }));
  amendment.fits_ = found.mac == mac_of(seal, id, key);
  return amendment;
}

Result<> Amendment::set_record(const TaskRecord& record, int64_t expires) {
  if (os::sha256(TRY(stored_record(*database_, task_))) != seal_.record) fits_ = false;
  const std::string json = record_json(redact_ != nullptr ? redacted(record, *redact_) : record);
  seal_.record = os::sha256(json);
  return database_->run("UPDATE tasks SET record = ?, live = ?, expires = ? WHERE number = ?",
                        {json, is_live(record.state()) ? 1 : 0, expires, task_});
}

Result<> Amendment::set_layers(const std::vector<SpecLayer>& layers) {
  if (TRY(contract_digest(*database_, task_)) != seal_.contract) fits_ = false;
  return insert_layers(layers);
}

Result<> Amendment::insert_layers(const std::vector<SpecLayer>& layers) {
  int64_t position = 0;
  for (const SpecLayer& layer : layers) {
    std::string content;
    for (const std::string& value : layer.values) content.append(value).push_back('\0');
    const SpecSource& source = layer.source;
    TRY(database_->run(
        "INSERT OR IGNORE INTO layers VALUES (?, ?, ?, ?, ?, ?, CAST(? AS BLOB))",
        {task_, position++, source.name, source.directory, source.home, layer.key, content}));
  }
  seal_.contract = TRY(contract_digest(*database_, task_));
  return {};
}

Result<> Amendment::append(std::span<const Event> events) {
  const std::string now = os::format_time(os::unix_milliseconds());
  JournalEntry last{.sequence = seal_.last, .hash = seal_.head};
  for (const Event& given : events) {
    const Event event = redact_ != nullptr ? redacted(given, *redact_) : given;
    last = is_a_persons_act(event) ? chain(last, id_, by_this_user(event), now)
                                   : chain(last, id_, event, now);
    TRY(database_->run(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)",
        {task_, last.sequence, last.time, last.type, last.data, last.previous_hash, last.hash}));
  }
  seal_.last = last.sequence;
  seal_.head = last.hash;
  return {};
}

Result<> Amendment::drop_earlier_entries(bool has_passed_audit) {
  if (!has_passed_audit) fits_ = false;
  seal_.first = seal_.last;
  return database_->run("DELETE FROM events WHERE task = ? AND seq < ?", {task_, seal_.first});
}

Result<> Amendment::finish() {
  if (!fits_) return {};
  seal_.mac = mac_of(seal_, id_, *key_);
  return write_seal(*database_, task_, seal_);
}

}  // namespace mayfly::store
