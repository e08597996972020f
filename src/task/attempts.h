// Several sibling tasks at once, on one spec. They share the token and cost budgets, and the first
// to be accepted is the only one delivered.

#pragma once

#include <functional>

#include "task/run.h"

namespace mayfly::task {

inline constexpr int64_t max_attempts = 32;

// Starts a supervisor for each. With `waits`, returns once all have ended, and passes signals on.
// The records are as the tasks began.
Result<std::vector<TaskRecord>> run_attempts(
    const Host& host, const Proposal& proposal, const workspace::Oid& start, int64_t count,
    bool waits, const std::function<void(const TaskRecord&)>& on_first_created);

// Stops the task if a sibling has been delivered.
Result<> yield_to_winner(Task& task);

// The same, but holds every sibling back from delivery until the returned lock is destroyed.
Result<os::Fd> take_turn_to_deliver(Task& task);

// Once this one is delivered.
Result<> stop_siblings(Task& task);

}  // namespace mayfly::task
