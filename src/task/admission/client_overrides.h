// What a server's client may ask of a task. The server's own spec is the ceiling: a client may
// describe the task and add restrictions, and do nothing else.

#pragma once

#include "model/record/json.h"
#include "task/admission/task_plan.h"

namespace mayfly::task {

inline constexpr size_t max_wishes_size = 256 * size_t{1024};

// Whether a client may say, as agent.command, what runs in the workbench.
enum class ClientCommand { refused, allowed };

// `ceiling` is as plan_task() returned it, trusted and not yet admitted; its files are not read
// again. `wishes` is an object in the spec's shape, whose lists add to the ceiling's. The result
// starts from the repository as it is now, and has yet to be admitted. What would widen the task
// is refused as "spec.widens".
Result<TaskPlan> narrow(const Host& host, const TaskPlan& ceiling, const Json& wishes,
                        ClientCommand command = ClientCommand::refused);

// Whether narrow() made the task from a ceiling with these very files and flags.
bool is_made_under(const TaskPlan& ceiling, const store::SpecSnapshot& spec_snapshot);

}  // namespace mayfly::task
