// Finds a repository's checkouts without running git, which may itself be one of their files.

#pragma once

#include <string>

#include "os/environment.h"
#include "os/text.h"

namespace mayfly::workspace {

// The root of the checkout that holds `directory`, then those of the projects that it is a
// submodule of, and that of the main worktree if it is a linked one. Empty outside a checkout.
Strings checkouts_around(const std::string& directory);

// The variables for a program on the host: none of them leads to code in those checkouts.
os::Environment without_repository_code(os::Environment environment, const std::string& directory);

}  // namespace mayfly::workspace
