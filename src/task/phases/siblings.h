// Of the attempts at one spec, only the first to be accepted is delivered.

#pragma once

#include "task/state/task.h"

namespace mayfly::task {

// Stops the task if a sibling has been delivered.
Result<> yield_to_winner(Task& task);

// The same, but holds every sibling back from delivery until the returned lock is destroyed.
Result<os::Fd> take_turn_to_deliver(Task& task);

// Once this one is delivered.
Result<> stop_siblings(Task& task);

}  // namespace mayfly::task
