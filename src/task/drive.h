// Keeps a workbench with no program of its own, for whoever works it from outside.

#pragma once

#include "task/execution.h"

namespace mayfly::task {

// As execute, until the task is told to finish or is stopped. A workbench that dies is replaced,
// with its files. `program` gives the commands their environment and folder.
Result<Ending> drive(Task& task, const Room& room, sandbox::Program program,
                     Supervision supervision);

}  // namespace mayfly::task
