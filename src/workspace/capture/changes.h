// The differences between two trees, as records and gates take them.

#pragma once

#include <vector>

#include "model/record/task_record.h"
#include "workspace/git/trees.h"

namespace mayfly::workspace {

// Appends to `changes`.
Result<> describe_changes(Objects& objects, const std::vector<Difference>& differences,
                          std::vector<Change>& changes);

}  // namespace mayfly::workspace
