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

struct SetupCommand {
  Argv run;
  NetworkPolicy policy;
  Strings left_out;  // Carried folders that it runs without.
};

// The one that the spec has.
SetupCommand own_setup(const Spec& spec);

struct SetupOutcome {
  const SetupResult* result = nullptr;  // The task owns it.
  std::optional<std::string> failure;   // Without a result: the end of what the command printed.
};

// A result of `command` that fits `tree`, which is what `layers` and the base hold together. Unless
// the task has one, it runs the command, for this task alone.
Result<SetupOutcome> set_up_for(Task& task, const SetupCommand& command, const workspace::Oid& tree,
                                const Strings& layers);

// Copies into the task's own layer those of `added` that only the set-up's has: by adding them to
// git, the task made them its work.
Result<> adopt_setup_files(Task& task, const std::set<std::string, std::less<>>& added);

}  // namespace mayfly::task
