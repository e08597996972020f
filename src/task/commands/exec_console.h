// Runs a command in a live workbench on the user's own streams. They stay in this process, which
// alone may be held up by them: the supervisor gets pipes.

#pragma once

#include "task/rpc/task_client.h"
#include "task/runner/console.h"

namespace mayfly::task {

// With ExecRequest::max_output, the output is in the result and not passed on.
Result<ExecResult> exec_on_console(const TaskClient& task, const ExecRequest& request,
                                   const Console& console);

}  // namespace mayfly::task
