// What follows when a task nears or reaches a limit. Whoever measures a budget keeps
// task.record.usage up to date, and calls exhaust() when it is spent.

#pragma once

#include "task/task.h"

namespace mayfly::task {

// For tokens and cost, what the task's sibling attempts have used counts too.
Result<Allowance> allowance(Task& task, Budget budget);

// Stops the task, unless it is already stopping. `what` says what happened, if not simply that the
// budget is used up. The program has `patience` to end by itself.
void exhaust(Task& task, Budget budget, std::string what = {}, Duration patience = {});

// Tells the agent, at its next model call and in `mayfly task status`; also the user and the
// journal. `advice` is for the agent alone.
Result<> warn(Task& task, const Warning& warning, std::string_view advice);

}  // namespace mayfly::task
