// How much room a task's files take, while it may be changing them.

#pragma once

#include <optional>

#include "os/dir.h"
#include "os/process.h"

namespace mayfly::sandbox {

struct DiskUsage {
  uint64_t bytes = 0;
  uint64_t memory_files = 0;  // What open files from memfd_create hold; not among `bytes`.
  bool is_whole = true;       // If not, there is more: the trees were too large or too deep.
};

// The trees `names` in `folder`, as far as the caller may read them. A file with several names
// counts once.
DiskUsage measure_trees(const os::Dir& folder, const Strings& names, uint64_t max_entries);

// The whole of those trees, and the deleted files that the processes in `proc` hold open, but for
// those on `device`. A child process does this: it can take as long as it needs, and in a user
// namespace it can read folders whose permissions the task has taken away.
class DiskUsageScan {
 public:
  static Result<DiskUsageScan> start(const os::Dir& folder, const Strings& names,
                                     const os::Dir& proc, dev_t device);

  // Nothing if it is not ready by the deadline.
  std::optional<DiskUsage> result(os::Deadline deadline) const;

 private:
  os::Child child_;
  os::Fd answer_;
};

}  // namespace mayfly::sandbox
