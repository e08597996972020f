// A store's open directories and database, without its operations. The code that Store itself
// calls takes this, and so need not depend on Store.

#pragma once

#include <utility>

#include "os/dir.h"
#include "store/database.h"

namespace mayfly::store {

class StoreFiles {
 public:
  const os::Dir& home() const { return home_; }
  const os::Dir& tasks() const { return tasks_; }

  // For the units in this folder that own a table.
  Database& database() { return database_; }

 protected:
  StoreFiles(os::Dir home, os::Dir tasks, Database database)
      : home_(std::move(home)), tasks_(std::move(tasks)), database_(std::move(database)) {}

  os::Dir home_;
  os::Dir tasks_;
  Database database_;
};

}  // namespace mayfly::store
