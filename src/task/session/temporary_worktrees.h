// A sandbox's /tmp and its like are in memory, and end with it. The git worktrees and clones that a
// task made there are copied into its folder first:
//
//   worktrees/N/path    where it was, as the task saw it
//   worktrees/N/files/

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/record/task_record.h"
#include "os/dir.h"
#include "sandbox/sandbox.h"

namespace mayfly::task {

// Keeps those directories readable after the sandbox's last process has ended.
class TemporaryFolders {
 public:
  TemporaryFolders() = default;

  // Before the sandbox's program starts.
  explicit TemporaryFolders(const sandbox::Sandbox& workbench);

  // `root` is the repository's, and `room` is in bytes. A copy that is not whole gets a note.
  void save_worktrees(const os::Dir& folder, const std::string& root, uint64_t room,
                      Strings& notes) const;

 private:
  std::vector<os::Dir> folders_;  // Each by its path inside.
};

// The other worktrees that the task's .git knows of, by their paths inside.
Strings linked_worktrees(const os::Dir& folder, const std::string& root);

// Those that were saved in any of the task's runs. Each `kept_at` is from the task's folder.
std::vector<Undelivered> saved_worktrees(const os::Dir& folder);

}  // namespace mayfly::task
