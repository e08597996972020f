// Everything Mayfly remembers, in one folder that only its user can enter:
//
//   mayfly.db      tasks, their journals, and trust
//   tasks/<id>/    a task's log, artifacts and held work
//   bases/         the cache of checkouts, which workspace/ manages
//   setups/        the cache of set-ups' results, likewise
//
// A task is live while some process holds a lock on its folder. No process id is stored.

#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/event.h"
#include "model/record.h"
#include "os/dir.h"
#include "store/database.h"

namespace mayfly::store {

struct Contract {
  std::string spec;
  std::string repository;
  Duration retention{};
};

class Store {
 public:
  static Result<Store> open(const std::string& path);

  const os::Dir& home() const { return home_; }
  const os::Dir& tasks() const { return tasks_; }

  // Gives `record` its id. Returns the task's new folder, locked.
  Result<os::Dir> create(TaskRecord& record, const Contract& contract,
                         std::span<const Event> events);

  // Journals `events` and stores `record`, all or nothing. Only the lock's holder may call these.
  Result<> save(const TaskRecord& record, std::span<const Event> events, Durability durability);
  Result<> append(const std::string& id, std::span<const Event> events);

  // The task's folder, locked; nothing if another process holds it.
  Result<std::optional<os::Dir>> try_claim(const std::string& id) const;

  // Waits for the lock.
  Result<os::Dir> claim(const std::string& id) const;

  // Where the user stands. A name first means a task of the repository there.
  void look_from(std::string directory) { viewpoint_ = std::move(directory); }

  // By id, by name (the latest task with it), or by the beginning of one id.
  Result<TaskRecord> find(const std::string& handle);

  // Newest first: every live task, and the latest `limit` of all.
  Result<std::vector<TaskRecord>> list(int64_t limit);

  Result<Contract> contract(const std::string& id);
  Result<std::vector<JournalEntry>> journal(const std::string& id, int64_t after, int64_t limit);

  Result<std::string> last_event_type(const std::string& id);

  Result<bool> knows(const std::string& id);
  Result<Strings> live_ids();
  Result<Strings> expired_ids(int64_t now);
  Result<> mark_discarded(const std::string& id);

  // The record and journal. The caller removes the folder.
  Result<> forget(const std::string& id);

  Result<bool> is_trusted(const std::string& repository, const std::string& digest);
  Result<> set_trust(const std::string& repository, const std::string& file,
                     const std::optional<std::string>& digest);

 private:
  Store(os::Dir home, os::Dir tasks, Database database)
      : home_(std::move(home)), tasks_(std::move(tasks)), database_(std::move(database)) {}

  Result<> refuse_live_namesake(const std::string& name, const std::string& repository);
  Result<> insert_events(const std::string& id, std::span<const Event> events);
  Result<std::vector<TaskRecord>> records(std::string_view sql, Database::Parameters parameters);
  Result<Strings> texts(std::string_view sql, Database::Parameters parameters);

  os::Dir home_;
  os::Dir tasks_;
  Database database_;
  std::string viewpoint_;
};

}  // namespace mayfly::store
