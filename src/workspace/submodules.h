// The layer that holds a base's submodules, nested ones too. Each is a repository of one commit,
// written from the user's local copy; nothing is fetched. Bases that record the same commits share
// the layer.
//
// Beside files/, its folder has objects/: those of every submodule, and trees in which a nested
// submodule is a folder like any other.

#pragma once

#include "workspace/base.h"
#include "workspace/missing_content.h"

namespace mayfly::workspace {

struct Submodules {
  std::string layer;  // Its name in the family; empty if the tree declares no submodule.
  Strings paths;      // Of those that are present, nested ones too.

  // By path, for the outermost ones. A commit is not the recorded one if paths in it are hidden or
  // filtered.
  Tree commits;
  Tree files;

  MissingContent missing_content;
};

// For the submodules of `stored`, which is `whole_tree` without the hidden paths. The caller holds
// the family's lock.
Result<Submodules> obtain_submodules(const BaseRequest& request, const Oid& whole_tree,
                                     const Oid& stored, Objects& objects, const os::Dir& family,
                                     const os::Dir& scratch);

}  // namespace mayfly::workspace
