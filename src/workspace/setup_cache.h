// The results of set-ups, shared by all tasks whose set-up is the same and whose key files are.

#pragma once

#include <optional>
#include <string>

#include "workspace/git/objects.h"
#include "workspace/result_cache.h"

namespace mayfly::workspace {

// The name of a set-up's result. `traits` is all that decides it apart from the tree. Without
// `key`, the whole tree does. A memo keeps a warm task from walking the tree.
Result<std::string> setup_name(const ResultCache& cache, const std::string& traits,
                               const std::optional<Strings>& key, Objects& objects,
                               const Oid& tree);

// A set-up's layer lies over the base, and must change nothing that a commit has. These two find
// where it would; they go only into folders that `tree` has.

Result<bool> shadows_tree(const os::Dir& layer, Objects& objects, const Oid& tree);

// Takes those parts out, and the layer's .git. Returns their paths.
Result<Strings> unshadow_tree(const os::Dir& layer, Objects& objects, const Oid& tree);

// Puts a file or link of `layer` into `upper`, if an overlay of the two shows it at `path`. The
// path is the task's word, so anything else is passed over.
Result<> copy_up(const os::Dir& layer, const os::Dir& upper, const std::string& path);

}  // namespace mayfly::workspace
