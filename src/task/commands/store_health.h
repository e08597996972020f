// What `doctor` says of the user's own store: its database, its key and each task's rows.

#pragma once

#include <vector>

#include "store/store.h"
#include "task/commands/diagnosis.h"

namespace mayfly::task {

// With `repairs`, damaged tasks are first restored where that is possible.
std::vector<Diagnosis> diagnose_store(store::Store& store, bool repairs);

}  // namespace mayfly::task
