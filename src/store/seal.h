// What anchors a journal. Anyone can compute a hash chain anew, or cut its tail off; so each
// transaction that writes to a task also replaces the task's seal, which takes the user's key.
//
// A seal is replaced only while it still fits what it is about. Otherwise the next honest write
// would vouch for a forgery.

#pragma once

#include "model/event.h"
#include "store/database.h"
#include "store/user_key.h"

namespace mayfly::store {

struct Seal {
  int64_t first = 1;  // The entries before this one have expired.
  int64_t last = 0;
  std::string head = JournalEntry().hash;
  std::string record;    // The digest of the record, as it is stored.
  std::string contract;  // That of the spec, its layers, the repository and the retention.
  std::string key;       // Tells another key from a forgery, for the message alone.
  std::string mac;
};

std::string key_hint(const UserKey& key);
std::string mac_of(const Seal& seal, const std::string& id, const UserKey& key);

// Each of these takes the task's number.
Result<std::optional<Seal>> read_seal(Database& database, int64_t task);
Result<> write_seal(Database& database, int64_t task, const Seal& seal);
Result<std::string> stored_record(Database& database, int64_t task);
Result<std::string> contract_digest(Database& database, int64_t task);

}  // namespace mayfly::store
