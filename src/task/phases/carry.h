// Ignored paths of the user's checkout that a task brings along. A folder is mounted copy-on-write,
// without what is hidden or private in it; a file is copied into a layer over the base. That
// layer also has the tracked files that must look newer than carried build output.

#pragma once

#include "task/state/task.h"

namespace mayfly::task {

// Refuses a path in workspace.carry that is missing or cannot be shown.
Result<> admit_carry(const Host& host, const workspace::Repository& repository, const Spec& spec);

// Fills in task.workspace.carried, from workspace.carry or its default.
Result<> carry(Task& task);

}  // namespace mayfly::task
