// The files of one of the user's checkouts as a git tree, uncommitted edits included. It is made
// with a copy of the index, and new objects go to a scratch folder, so the repository is only read.

#pragma once

#include <set>
#include <string>

#include "os/dir.h"
#include "workspace/git/objects.h"

namespace mayfly::workspace {

using PathSet = std::set<std::string, std::less<>>;

struct CheckoutState {
  Git git;  // The user's, at the root, on the copy of the index.
  Oid tree;
  PathSet untracked;  // In `tree`, and not in the user's index.
  PathSet sparse;     // In `tree`, and left out of the checkout.

  // Takes in the tracked files, and those of `wanted` that exist, tracked or not.
  static Result<CheckoutState> read(const Repository& repository, const PathSet& wanted,
                                    Objects& objects, const os::Dir& scratch);

  // The files in `tree` that have been edited or removed since read().
  Result<PathSet> edited_since() const;
};

// For git's -z --stdin.
std::string null_terminated(const PathSet& paths);

// Whether `paths` has `path` or a folder above it.
bool covers_path(const PathSet& paths, std::string_view path);

}  // namespace mayfly::workspace
