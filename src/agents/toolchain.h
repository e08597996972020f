// A host directory or program that a workbench needs in order to run the user's tools.

#pragma once

#include <string>
#include <string_view>

#include "sandbox/sandbox_config.h"

namespace mayfly::agents {

struct Toolchain {
  enum class Kind {
    copy_on_write,  // A folder under the home.
    own_file,       // One program under the home, read-only.
    read_only,      // Anything elsewhere.
    system,         // It is there anyway, and only has something to hide.
  };

  std::string path;
  Kind kind = Kind::read_only;
  std::string_view layout;  // Empty for one program.
  sandbox::Mask mask;
};

}  // namespace mayfly::agents
