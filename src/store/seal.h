// A seal authenticates a journal. Anyone can recompute a hash chain or cut off its tail, so each
// transaction that writes to a task also replaces the task's seal, which needs the user's key.
//
// A seal is replaced only while it still matches the data that it covers. Otherwise the next honest
// write would authenticate a forgery.

#pragma once

#include "model/record/event.h"
#include "store/database.h"
#include "store/user_key.h"

namespace mayfly::store {

struct Seal {
  int64_t first = 1;  // The entries before this one have expired.
  int64_t last = 0;
  std::string head = JournalEntry().hash;
  std::string record;         // The digest of the record, as it is stored.
  std::string spec_snapshot;  // That of the spec, its layers, the repository and the retention.
  std::string key;            // Tells another key from a forgery, for the message alone.
  std::string mac;
};

std::string key_hint(const UserKey& key);
std::string mac_of(const Seal& seal, const std::string& id, const UserKey& key);

// Each of these takes the task's number.
Result<std::optional<Seal>> read_seal(Database& database, int64_t task);
Result<> write_seal(Database& database, int64_t task, const Seal& seal);
Result<std::string> stored_record(Database& database, int64_t task);
Result<std::string> spec_snapshot_digest(Database& database, int64_t task);

}  // namespace mayfly::store
