// Puts the user's toolchains into a workbench. agents/toolchains.h says which they are.

#pragma once

#include "task/task.h"

namespace mayfly::task {

// `home` is the workbench's, by its path from the task's folder. If the room `lasts`, what it
// writes into a toolchain is there again in the next such room.
Result<> add_toolchains(Task& task, const agents::Toolchains& toolchains, const std::string& home,
                        bool lasts, sandbox::Blueprint& blueprint);

// Leaves alone what is there already: a task may have put anything in its place.
Result<> add_missing_files(const os::Dir& folder, const agents::Files& files);

}  // namespace mayfly::task
