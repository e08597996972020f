// Lists and takes checkpoints, of a live task or a held one.

#pragma once

#include "task/work/held_checkpoints.h"

namespace mayfly::task {

// Oldest first.
Result<std::vector<Checkpoint>> list_checkpoints(const Host& host, store::Store& store,
                                                 const std::string& handle);

// Of a live task, a new one; of a held one, its last.
Result<Checkpoint> checkpoint_now(const Host& host, store::Store& store, const std::string& handle);

}  // namespace mayfly::task
