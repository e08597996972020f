// Records that were pieced together after a loss. Nothing vouches for them, so they have no seal,
// and no later write gives them one: `audit` and `attest` always fail.

#pragma once

#include <string>

#include "store/store.h"

namespace mayfly::store {

// Call it within a transaction. Stores the live `record` and journals `cause`. `spec_snapshot` is
// used only if the database does not know the task.
Result<> write_unsealed(Store& store, const TaskRecord& record, const SpecSnapshot& spec_snapshot,
                        const std::string& cause);

// A transaction of its own, for a task of which only the files are left. Its spec counts as lost.
Result<> write_without_spec(Store& store, const TaskRecord& record,
                            const SpecSnapshot& spec_snapshot);

inline bool has_lost_spec(const SpecSnapshot& spec_snapshot) {
  return spec_snapshot.spec.empty();
}

Event recovered_event(const std::string& cause);
Result<bool> was_recovered(Store& store, const std::string& id);

}  // namespace mayfly::store
