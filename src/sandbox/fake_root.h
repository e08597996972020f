// Lets a set-up run a system's package manager, which insists on being root. Runs in init, before
// it gives up its capabilities.
//
// The set-up is root in name alone. In one more user namespace, which has no rights over any other
// namespace of the workbench, the task's one id is called 0. No capability comes with that, and to
// the host nothing changes. There being no second id to give a file to, chown succeeds and does
// nothing.

#pragma once

#include "sandbox/protocol.h"

namespace mayfly::sandbox {

Result<> become_fake_root(const ConstructRequest& plan);

}  // namespace mayfly::sandbox
