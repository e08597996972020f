// Removing a task. A folder that the database does not know is recovered, so a removal is first
// marked by an empty file, removing-<id>, which goes last. The next command finishes a removal that
// was cut short.

#pragma once

#include <string>

#include "store/store.h"

namespace mayfly::store {

// The record, the journal and the folder. The caller holds the task's lock.
Result<> remove_task(Store& store, const std::string& id);

bool is_being_removed(const Store& store, const std::string& id);

// Of those whose command has died.
Result<> finish_removals(Store& store);

}  // namespace mayfly::store
