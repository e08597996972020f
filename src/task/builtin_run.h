// The supervisor's side of the built-in agent: its process, and its own gateway to the model. Both
// outlast a workbench that dies, and the workbench gets neither the model's rule nor its key.

#pragma once

#include "task/execution.h"

namespace mayfly::task {

// As execute.
Result<Ending> run_builtin_agent(Task& task, const Room& room, sandbox::Program program,
                                 Supervision supervision);

}  // namespace mayfly::task
