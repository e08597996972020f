// The last steps of every task, wherever it ran.

#pragma once

#include "task/state/task.h"

namespace mayfly::task {

// Makes the branch if the verdict is `accepted`. A freeze, a stop or a sibling may yet change it.
Result<Verdict> deliver_if_accepted(Task& task, const Verdict& verdict);

// Stores the verdict, and removes all that does not outlast the task.
Result<> conclude(Task& task, Verdict verdict);

}  // namespace mayfly::task
