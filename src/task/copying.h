// The copy back end: where overlayfs cannot use the store, each copy-on-write mount of a workbench
// becomes a workspace::Mirror.

#pragma once

#include "model/spec.h"
#include "sandbox/blueprint.h"
#include "task/host.h"
#include "workspace/mirror.h"

namespace mayfly::task {

// Refuses a MAYFLY_WORKSPACE that means nothing, and a spec that copies cannot serve.
Result<> check_workspace_choice(const Host& host, const os::Dir& store, const Spec& spec);

// Why this store's tasks are given copies; empty if they are not.
Result<std::string> why_copies(const Host& host, const os::Dir& store);

// Such a toolchain is shown read-only, since it would be copied for each workbench.
bool is_too_large_to_copy(const std::string& path);

// The mirrors of one workbench.
class Copies {
 public:
  // Changes the mounts. `owner` is the task's id on the host, if root has started it.
  static Result<Copies> make(const os::Dir& folder, const std::string& store,
                             sandbox::Blueprint& blueprint, bool writes_last,
                             std::optional<uid_t> owner);

  uint64_t copied_size() const;
  Result<> fold(const os::Dir& folder) const;

 private:
  std::vector<workspace::Mirror> mirrors_;
};

// Keeps what was written in the task's mirrors, if it has any, and removes them. Nothing may be
// running in them.
Result<> finish_copies(const os::Dir& folder);

}  // namespace mayfly::task
