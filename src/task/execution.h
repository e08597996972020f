// Runs one program for a task, in a new workbench.

#pragma once

#include "task/furnishing.h"
#include "task/supervise.h"

namespace mayfly::task {

// When this returns, no process of the program is left. A signal to Mayfly is noted in task.stop.
Result<Ending> execute(Task& task, const Room& room, sandbox::Program program,
                       Supervision supervision);

// Acts on the signals and the operator's calls that came while no program ran.
Result<> notice_requests(Task& task);

// Notes in task.stop that `what` filled the log or ran for budget.time, if it ended for that.
void stop_for_budget(Task& task, const Ending& ending, std::string_view what);

}  // namespace mayfly::task
