// `mayfly land`: puts a task's work on the tip of a branch, has a landing task check exactly that,
// and then fast-forwards the branch. See docs/reference/land.md.

#pragma once

#include "model/record/task_record.h"
#include "task/state/context.h"

namespace mayfly::task {

struct LandOutcome {
  TaskRecord record;       // With `landed`.
  bool has_moved = false;  // Otherwise the branch had nothing to gain.
};

// An empty `onto` is the branch that the user is on. No store
// may be open, as for start_supervisor().
Result<LandOutcome> land(const Host& host, const std::string& id, const std::string& onto,
                         const Progress& progress);

}  // namespace mayfly::task
