// Makes a new task from a checkpoint of another.

#pragma once

#include "task/work/held_checkpoints.h"

namespace mayfly::task {

// A new held task. It runs nothing, and copies no file until it is resumed or looked at.
Result<TaskRecord> fork(const Host& host, store::Store& store, const CheckpointName& from,
                        const std::string& name);

}  // namespace mayfly::task
