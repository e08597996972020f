// Installs a task's dependencies again, where it has outdated the folders that were carried in.

#pragma once

#include <optional>
#include <set>

#include "task/phases/setup.h"
#include "workspace/stale_dependencies.h"

namespace mayfly::task {

struct Reinstall {
  std::string script;            // For a shell at the repository's root.
  std::set<std::string> groups;  // Such as "@npm".

  // Or else it is a guess, which may leave out what the user installed by hand.
  bool is_exact = true;
};

// With the package managers that the lock files in `tree` name.
Result<Reinstall> plan_reinstall(workspace::Objects& objects, const workspace::Oid& tree,
                                 const std::vector<workspace::StaleFolder>& folders);

// It runs the spec's own set-up afterwards, if there is one. Nothing unless the spec allows the
// groups somewhere, and the task's code may run with them.
std::optional<SetupCommand> permitted_reinstall(Task& task, const Reinstall& reinstall);

}  // namespace mayfly::task
