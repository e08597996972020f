// Whether a folder of installed packages, made for one tree, still stands for another.

#pragma once

#include <string>
#include <vector>

#include "os/dir.h"
#include "workspace/git/objects.h"

namespace mayfly::workspace {

enum class Ecosystem { node, python };

// Paths are from the repository's root.
struct StaleFolder {
  std::string path;
  Ecosystem ecosystem = Ecosystem::node;
  std::string project;  // The directory in which it is installed: for a workspace, its root.
  std::string changed;  // A file that outdates it.

  // How a virtual environment has the project itself.
  enum class OwnInstall { none, editable, copied };
  OwnInstall own_install = OwnInstall::none;
};

// Those of the checkout's `folders` that are a node_modules or a virtual environment, and that the
// change from `before` to `after` outdates. A node_modules above an outdated one is among them too,
// since Node would find the old packages there.
Result<std::vector<StaleFolder>> find_stale_folders(const os::Dir& checkout, const Strings& folders,
                                                    Objects& objects, const Oid& before,
                                                    const Oid& after);

}  // namespace mayfly::workspace
