// Has the spec's reviewers read work that would be accepted. They can only hold it.

#pragma once

#include "task/state/task.h"

namespace mayfly::task {

// Returns `verdict`, unless that accepts the work and a reviewer does not approve.
Result<Verdict> run_reviewers(Task& task, Verdict verdict);

}  // namespace mayfly::task
