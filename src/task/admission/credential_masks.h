// The credential files in a folder that the user asked for. Asking for a folder does not grant
// them; naming one does.

#pragma once

#include <string>
#include <string_view>

#include "os/error.h"
#include "sandbox/sandbox_config.h"

namespace mayfly::task {

// Masks the known files at the top of `folder`, and those of `home` that lie in it, at any depth
// and under any name. `granted` has the paths that the user named.
Result<sandbox::Mask> mask_credentials(const std::string& folder, const std::string& home,
                                       const Strings& granted);

// Those that it hides or rewrites.
Strings paths_of(const sandbox::Mask& mask);

// What it leaves out, in words; the end of a long list is only counted.
std::string mask_text(const sandbox::Mask& mask);

// For the user. `flag` is the one that grants a file. The mask is not empty.
std::string masking_notice(const std::string& folder, const sandbox::Mask& mask,
                           std::string_view flag);

}  // namespace mayfly::task
