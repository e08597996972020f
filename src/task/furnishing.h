// What a task's workbenches hold: the mounts, files and variables that its spec grants.

#pragma once

#include <string>

#include "task/reach.h"
#include "task/task.h"

namespace mayfly::task {

inline constexpr const char* artifacts_folder = "/mayfly/out";

// What differs between one of a task's workbenches and another.
struct Room {
  enum class Use {
    work,     // The task's own: its edits, home and artifacts last.
    setup,    // Its writes become the set-up's result.
    inspect,  // Disposable, with a new home and a copy of the artifacts.
  };

  Use use = Use::inspect;
  Strings layers;  // Over the base, topmost first.
  Reach reach;
  PackageSettings packages;  // For groups in `reach` that are already expanded.
  std::string result;        // For a set-up: where its layers go, from the task's folder.
  bool needs_git = false;    // It has the host's programs, even if the task has an image.
};

Result<sandbox::Blueprint> furnish(Task& task, const Room& room);

// Where the task's own workbench keeps what it writes to a mount, from the task's folder.
std::string lasting_layer(const std::string& target);

// The paths of the mounted and carried folders that the task's own workbench has had.
Strings granted_folders(const os::Dir& folder);

// Writes go to `upper`, a path from the task's folder, or else to a folder that dies with the task.
Result<sandbox::Mount> copy_on_write(Task& task, std::string target, Strings layers,
                                     std::string upper = {});

// Starts at the repository's root.
sandbox::Program program_for(const Task& task, Argv command);

// All that a task is told of the user's environment; `plan` shows it.
os::Environment task_environment(const Host& host, const workspace::Repository& repository,
                                 const Spec& spec, const agents::Toolchains& toolchains);

}  // namespace mayfly::task
