// The files that a task left in $MAYFLY_OUT. Only regular files count; a link is never followed.

#pragma once

#include <vector>

#include "model/record/task_record.h"
#include "os/dir.h"

namespace mayfly::store {

inline constexpr size_t max_artifacts = 10'000;

struct Artifacts {
  std::vector<Artifact> files;
  Strings passed_over;      // Links, special files and git's own.
  bool incomplete = false;  // There were too many, or they lay too deep.
};

Result<Artifacts> list_artifacts(const os::Dir& out);

// Fills in their digests, until 1 GiB has been read: a sparse file costs the task nothing to make.
Result<> digest_artifacts(const os::Dir& out, std::vector<Artifact>& files);

// Copies them as plain, non-executable files, which group and others can read only if they could in
// `out`. If any exists in `destination`, none is copied.
Result<> copy_artifacts(const os::Dir& out, const std::vector<Artifact>& files,
                        const os::Dir& destination);

}  // namespace mayfly::store
