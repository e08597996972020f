// An overlay's work done by copying, for a store that overlayfs cannot use. A mirror is a folder:
//
//   files/   all that the overlay would show, for the workbench to write in
//   origin   the layers, and how each copied file looked; only if there is an upper layer
//
// fold() makes the upper layer what overlayfs would have made it, so nothing else need know which
// of the two was used. It gives the task's files a second name and copies none.

#pragma once

#include <optional>

#include "workspace/layer_stack.h"

namespace mayfly::workspace {

struct MirrorPlan {
  std::vector<Layer> lower;    // Topmost first.
  std::string upper;           // By its path from the task's folder. Empty: writes do not last.
  std::optional<uid_t> owner;  // For what root makes.
};

class Mirror {
 public:
  static constexpr const char* files = "files";

  // `folder` is empty. From here until fold(), the upper layer is too.
  static Result<Mirror> create(const os::Dir& task, os::Dir folder, const MirrorPlan& plan);

  // One that a supervisor left. Nothing if there is nothing in it to keep.
  static Result<std::optional<Mirror>> open(os::Dir folder);

  // Of what it copied from the lower layers.
  uint64_t copied_size() const { return copied_size_; }

  // The task may be running.
  Result<> fold(const os::Dir& task) const;

  // The last fold. The folder can then be removed.
  Result<> finish(const os::Dir& task) const;

  struct Stamp {
    uint64_t inode = 0;
    int64_t changed = 0;
    int64_t modified = 0;

    static Stamp of(const struct stat& found);
    bool operator==(const Stamp&) const = default;
    void fields(auto& visit) { visit(inode, changed, modified); }
  };

  struct Origin {
    std::vector<Layer> lower;
    std::string upper;
    std::map<std::string, Stamp> copies;  // By path.

    void fields(auto& visit) { visit(lower, upper, copies); }
  };

 private:
  Result<> fold(const os::Dir& task, bool is_last) const;

  os::Dir folder_;
  Origin origin_;
  uint64_t copied_size_ = 0;
};

// Each level holds a descriptor for each layer.
inline constexpr int max_mirror_depth = 128;

}  // namespace mayfly::workspace
