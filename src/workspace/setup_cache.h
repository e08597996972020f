// The results of set-ups, shared by all tasks whose set-up is the same and whose key files are.
//
//   setups/<name>/result/   never changes once it is there
//   setups/memo-<digest>    the name for one set-up on one tree, so that a warm task walks nothing
//
// Whoever uses a result holds a shared lock on <name>; whoever makes or evicts it, an exclusive
// one.

#pragma once

#include <optional>
#include <string>

#include "workspace/objects.h"

namespace mayfly::workspace {

class SetupCache {
 public:
  static Result<SetupCache> open(const os::Dir& home);

  // `traits` is all that decides the result apart from the tree. Without `key`, the whole tree
  // does.
  Result<std::string> name_for(const std::string& traits, const std::optional<Strings>& key,
                               Objects& objects, const Oid& tree) const;

  // The entry, locked: shared if it has its result, and else exclusively, for publish(). Nothing
  // while another process has it exclusively.
  Result<std::optional<os::Dir>> try_enter(const std::string& name) const;

  static bool has_result(const os::Dir& entry) { return entry.contains("result"); }
  static Result<os::Dir> result_of(const os::Dir& entry) { return entry.open_dir("result"); }

  // Moves the folder `name` in as the result.
  static Result<> publish(const os::Dir& entry, const os::Dir& parent, const std::string& name);

  // A link called "setup" in a task's folder keeps that result. The name is empty without one.
  static Result<> pin(const os::Dir& task, const std::string& name);
  static std::string pinned(const os::Dir& task);

  // Removes the results that no folder in `tasks` has pinned, and that nothing uses now or has used
  // for `idle`. Returns how many.
  Result<int> evict(const os::Dir& tasks, Duration idle) const;

 private:
  explicit SetupCache(os::Dir dir) : dir_(std::move(dir)) {}

  os::Dir dir_;
};

// A set-up's layer lies over the base, and must change nothing that a commit has. These two find
// where it would; they go only into folders that `tree` has.

Result<bool> shadows_tree(const os::Dir& layer, Objects& objects, const Oid& tree);

// Takes those parts out, and the layer's .git. Returns their paths.
Result<Strings> unshadow_tree(const os::Dir& layer, Objects& objects, const Oid& tree);

// Puts a file or link of `layer` into `upper`, if an overlay of the two shows it at `path`. The
// path is the task's word, so anything else is passed over.
Result<> copy_up(const os::Dir& layer, const os::Dir& upper, const std::string& path);

}  // namespace mayfly::workspace
