// Removes the working files of a task whose work is delivered, or that changed nothing.

#pragma once

#include "store/store.h"

namespace mayfly::task {

// `folder` is the task's claim. What cannot be removed now is left to `gc`: the verdict stands.
void clear_away(store::Store& store, const os::Dir& folder, const TaskRecord& record);

}  // namespace mayfly::task
