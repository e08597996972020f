// One entry of a checkout, and a hidden name beside it that first holds what is to replace it and
// afterwards what it replaced. Being in the same folder, the two can always be renamed.

#pragma once

#include <string>

#include "os/dir.h"

namespace mayfly::workspace {

class SwapSlot {
 public:
  // `path` leads from `root` to the entry, and `slot` is the name beside it.
  static Result<SwapSlot> open(const os::Dir& root, const std::string& path, std::string slot);

  const os::Dir& folder() const { return folder_; }
  const std::string& name() const { return name_; }
  const std::string& slot() const { return slot_; }

  // Copies `path` beneath `from`, with all in it, into the slot. A file that replaces a file gets
  // its owner and permissions, and of its own only whether it is executable.
  Result<> fill(const os::Dir& from, const std::string& path, bool syncs) const;

  // Exchanges the entry and the slot. Either may be absent; nothing is ever overwritten.
  Result<> swap() const;

  // Where the file system has no atomic exchange, swap() takes three renames. This completes or
  // takes back one that was cut short, and returns the name of anything that had to be kept aside.
  Result<std::string> repair() const;

  // Gives what is in the slot a lasting, visible name, and returns that.
  Result<std::string> keep_aside() const { return keep_aside(slot_); }

  // Overwrites the entry, a file, in one step.
  Result<> rewrite(std::string_view content) const;

  // Removes the slot and whatever else the operations above have left.
  Result<> clear() const;

 private:
  SwapSlot() = default;

  Result<std::string> keep_aside(const std::string& hidden) const;
  Result<> move(const std::string& from, const std::string& to) const;
  Result<bool> has(const std::string& name) const;
  std::string spare() const { return slot_ + ".old"; }
  std::string draft() const { return slot_ + ".new"; }

  os::Dir folder_;
  std::string name_;
  std::string slot_;
};

}  // namespace mayfly::workspace
