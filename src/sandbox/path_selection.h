// Applies a layout to a host folder. It looks only where a rule leads, and walks no tree.

#pragma once

#include <string>
#include <string_view>

#include "os/error.h"
#include "sandbox/sandbox_config.h"

namespace mayfly::sandbox {

struct SelectionOptions {
  // Absolute paths that are shown whatever the layout says, should they lie in the folder.
  Strings granted;

  // Otherwise a link is shown or hidden as it is, and what it leads to is judged where that lies.
  bool follows_links = false;

  // A file that not everyone may read is hidden rather than rewritten.
  bool is_public_only = false;
};

// All paths are from the folder.
struct PathSelection {
  Strings shown;  // With all beneath them, but for what the mask says.
  Mask mask;      // What makes the folder look as the layout says.
};

// A folder beneath `folder` that cannot be listed is hidden.
Result<PathSelection> select_parts(const std::string& folder, std::string_view layout,
                                   const SelectionOptions& options = {});

}  // namespace mayfly::sandbox
