// Turns changes to a checkout's files into replacements: entries that one rename each can put in
// place. A folder that appears, or that gives way to a file, is one replacement with all in it.

#pragma once

#include <string>
#include <vector>

#include "workspace/apply/checkout_state.h"

namespace mayfly::workspace {

struct Replacement {
  std::string path;
  std::string before;  // The entry's digest; empty if there is none.
  std::string after;

  void fields(auto& visit) { visit(path, before, after); }
};

struct FileChanges {
  PathSet written;
  PathSet superseded;  // Files that the merge has read, and that it rewrites or removes.
};

struct ReplacementPlan {
  std::vector<Replacement> replacements;  // `after` is not yet set.
  Strings obstacles;                      // What would be lost, since the merge has not read it.
};

Result<ReplacementPlan> plan_replacements(const os::Dir& root, const FileChanges& changes);

// Of an entry's type, permissions and content, and of all beneath it. Empty if it does not exist.
Result<std::string> digest_entry(const os::Dir& root, const std::string& path);

}  // namespace mayfly::workspace
