// Copies a tree that a task wrote, within limits. No link is followed.

#pragma once

#include <cstdint>
#include <string>

#include "os/dir.h"

namespace mayfly::workspace {

struct CopyLimits {
  uint64_t entries = 0;
  uint64_t bytes = 0;
};

// Copies the file, link or directory `name` to `new_name`, and takes what it used from `limits`.
// Special files and other mounts are left out. Returns false if anything else was: for the limits,
// for a depth over 64, or for an error.
bool copy_tree(const os::Dir& from, const std::string& name, const os::Dir& to,
               const std::string& new_name, CopyLimits& limits);

}  // namespace mayfly::workspace
