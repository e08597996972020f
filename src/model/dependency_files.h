// What Node's and Python's manifests, lock files and requirements files say about dependencies.
// A task may have written them. Each function takes a file's name, without its directory, and text.

#pragma once

#include <string>
#include <string_view>

#include "os/text.h"

namespace mayfly {

// A text that is the same for two versions of a file if they would install the same packages: it
// leaves out such things as scripts, comments and the project's own version. A name that is not
// known is taken for a requirements file, and a file that cannot be parsed counts whole.
std::string declared_dependencies(std::string_view name, std::string_view text);

// From package.json or pnpm-workspace.yaml: globs, from its directory, of the manifests of the
// workspace's members and of the packages that it links to.
Strings member_manifests(std::string_view name, std::string_view text);

// The paths that a requirements file names with -r and -c, from its directory.
Strings included_requirements(std::string_view text);

}  // namespace mayfly
