// Builds the workbench's file system from nothing and makes it the root. Runs in init, while it has
// capabilities. Afterwards no path leads to the host's root, and init holds no descriptor on it.

#pragma once

#include <vector>

#include "os/fd.h"
#include "sandbox/protocol.h"

namespace mayfly::sandbox {

Result<> enter_new_root(const ConstructRequest& plan, std::vector<os::Fd> id_mapped);

}  // namespace mayfly::sandbox
