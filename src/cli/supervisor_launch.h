// What `run`, `create` and `resume` share: being a task's supervisor, or starting one with
// --detach.

#pragma once

#include <functional>

#include "cli/verb.h"
#include "task/supervisor/detach.h"

namespace mayfly::cli {

Parameter detach_parameter();

// The streams and terminal that the task's command gets.
task::Console console_for(const Invocation& invocation);

// Closes the store to detach.
Result<Exit> supervise(const Invocation& invocation, std::optional<store::Store>& store,
                       task::RunOptions options, const task::Supervisor& supervisor);

// For a task that is worked from outside: detaches, and prints its id once its workbench is ready.
Result<Exit> open_workbench(const Invocation& invocation, std::optional<store::Store>& store,
                            const task::Supervisor& supervisor,
                            const std::function<void(const TaskRecord&)>& on_created = {});

}  // namespace mayfly::cli
