// The database's tables, as numbered migrations. The number reached is PRAGMA user_version.

#pragma once

#include "os/dir.h"
#include "store/database.h"

namespace mayfly::store {

// Brings the database up to date. One written by a later Mayfly is refused and left as it is.
Result<> migrate(Database& database, const os::Dir& home);

}  // namespace mayfly::store
