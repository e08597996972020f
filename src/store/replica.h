// Each task's folder has a copy of the task's rows, so that the task outlasts a database that is
// lost, or replaced by an older one:
//
//   tasks/<id>/record     a header line, and then every row but the journal's, as os/wire.h encodes
//   tasks/<id>/journal    a line for each entry; only the bytes that the header counts are valid
//   last-write            the task and position of the replica that was written last
//
// A task's position is the number of its last journal entry. A replica is written after its
// transaction, so one that is ahead of the database shows that the database has lost something.
// Replicas are not synced: against a power cut, the database is the copy that lasts.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/store_files.h"

namespace mayfly::store {

struct ReplicaHeader {
  int64_t position = 0;
  std::string started;  // As in the record, so that it sorts by time.
  int64_t first_entry = 0;
  int64_t last_entry = 0;
  std::string head;  // The hash of the last entry.
  int64_t journal_size = 0;
  std::string digest;  // Of all that follows the header.
};

// Nothing if the task has no replica that this release can read.
std::optional<ReplicaHeader> replica_header(const StoreFiles& store, const std::string& id);

// Zero for a task that the database does not know.
Result<int64_t> database_position(StoreFiles& store, const std::string& id);

Result<bool> is_replica_ahead(StoreFiles& store, const std::string& id);

// By the holder of the task's lock. A replica that is ahead of the database is left as it is.
Result<> write_replica(StoreFiles& store, const std::string& id);
Result<> remove_replica(const os::Dir& folder);

// Whether the database may lack something that a replica has. It reads one file and one row.
bool is_database_behind(StoreFiles& store);

// Says that the database has all that the replicas have.
Result<> mark_database_current(StoreFiles& store);

// Whether `home` has the file that these two use.
bool has_last_write(const os::Dir& home);

}  // namespace mayfly::store
