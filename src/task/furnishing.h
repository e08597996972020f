// What a task's workbenches hold: the mounts, files and variables that its spec grants.

#pragma once

#include <string>

#include "task/reach.h"
#include "task/task.h"

namespace mayfly::task {

// What differs between one of a task's workbenches and another.
struct Room {
  enum class Use {
    work,     // The task's own: its edits, home and artifacts last.
    inspect,  // Disposable, with a new home and a copy of the artifacts.
  };

  Use use = Use::inspect;
  Strings layers;  // Over the base, topmost first.
  Reach reach;
};

Result<sandbox::Blueprint> furnish(Task& task, const Room& room);

// Starts at the repository's root.
sandbox::Program program_for(const Task& task, Argv command);

// All that a task is told of the user's environment; `plan` shows it.
os::Environment task_environment(const Host& host, const workspace::Repository& repository,
                                 const Spec& spec, const agents::Toolchains& toolchains);

}  // namespace mayfly::task
