// Shortens a list of paths for a person, with no guess at which of them matter: the commonest kinds
// become one pattern each, so that a lone source file stands out among a build's thousands.

#pragma once

#include <string>
#include <vector>

#include "os/text.h"

namespace mayfly::workspace {

struct PathGroup {
  std::string name;  // A path, or a pattern and a count: "src/**/*.o (120)".
  std::string path;  // The same path, or the directory that holds all of the group.

  bool operator==(const PathGroup&) const = default;
};

// A directory's path ends in a slash. Files of one extension, and directories of one name, are
// grouped until there are only `wanted` entries. Past `limit`, all that remain become one. Single
// files come first, and the largest group last.
std::vector<PathGroup> group_paths(const Strings& paths, size_t wanted, size_t limit);

}  // namespace mayfly::workspace
