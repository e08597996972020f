// The set-up phase. It runs before the command, with its own network rules, and what it writes in
// the repository, the home, the mounts and an image becomes a read-only layer of each of those in
// all the task's later workbenches.

#pragma once

#include <optional>
#include <set>

#include "task/session/sandbox_builder.h"
#include "workspace/result_cache.h"

namespace mayfly::task {

// Gives task.workspace.setup the set-up's result, from the cache or by running it. Returns a
// verdict if the set-up failed or was stopped. What it prints goes to the user's standard error.
Result<std::optional<Verdict>> set_up(Task& task, const Console& console);

// Whether the task changed the files that decide what the set-up installs.
bool outdates_setup(const Task& task);

// Runs the set-up on the captured work, which is `layers`, for this task alone. Nothing if it
// fails; `output` then has the end of what it printed.
Result<std::optional<SetupResult>> set_up_anew(Task& task, const Strings& layers,
                                               std::string& output);

// Copies into the task's own layer those of `added` that only the set-up's has: by adding them to
// git, the task made them its work.
Result<> adopt_setup_files(Task& task, const std::set<std::string, std::less<>>& added);

}  // namespace mayfly::task
