// Operations on whole directory trees. None follows a link.

#pragma once

#include <string>

#include "os/dir.h"

namespace mayfly::os {

// Removes `name` and all beneath it, whatever its depth and modes. An absent name is no error.
Result<> remove_tree(const Dir& parent, const std::string& name);

// Gives each file beneath `from` a second name beneath `to`. For trees whose files never change.
Result<> link_tree(const Dir& from, const Dir& to);

// Makes a tree survive a power loss.
Result<> sync_tree(const Dir& root);

// Adds the owner's permissions that reading needs, which a task may have taken away. `found` is
// the entry's status, and nothing else may be changing the tree.
Result<> make_readable(const Dir& parent, const std::string& name, const struct stat& found);

// A directory with a random name that is removed with its owner, unless it is renamed first.
class TemporaryDir {
 public:
  static Result<TemporaryDir> create(const Dir& parent, std::string_view prefix);

  TemporaryDir(TemporaryDir&&) noexcept = default;
  ~TemporaryDir();

  const Dir& operator*() const { return dir_; }
  const Dir* operator->() const { return &dir_; }

  Result<> rename_to(const std::string& name);

 private:
  TemporaryDir() = default;

  Dir parent_;
  std::string name_;
  Dir dir_;
};

}  // namespace mayfly::os
