// Restores a task's rows in the database from its replica. See replica.h.

#pragma once

#include <string>

#include "store/store.h"

namespace mayfly::store {

enum class RestoreOutcome {
  nothing,
  intact,      // With its seal, and it passes its audit.
  unverified,  // Without a seal or a verdict. It is recorded as live, for the caller to end.
};

// Puts the replica's rows in place of the database's, if it is ahead. That needs no lock.
Result<RestoreOutcome> restore_if_ahead(Store& store, const std::string& id);

// The same wherever the database stands, but only if the replica passes its audit.
Result<bool> restore_if_intact(Store& store, const std::string& id);

}  // namespace mayfly::store
