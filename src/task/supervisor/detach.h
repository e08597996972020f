// Runs a task's supervisor in a new process and session. No store may be open: a connection does
// not survive a fork.

#pragma once

#include "task/supervisor/run.h"

namespace mayfly::task {

// run() or resume(), with all else bound.
using Supervisor = std::function<Result<TaskRecord>(store::Store&, RunOptions)>;

struct Detached {
  TaskRecord record;     // As it began.
  os::Child supervisor;  // Release it, to let it run on.
};

// With `stops_with_caller`, the task is stopped if this process dies.
Result<Detached> start_supervisor(const Host& host, const Console& console,
                                  const Supervisor& supervisor, bool stops_with_caller = false);

}  // namespace mayfly::task
