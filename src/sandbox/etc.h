// The workbench's /etc. It has what programs need in order to run, chosen from the host's by a
// list, and nothing else: /etc also holds passwords, keys and package managers' tokens. Runs in
// init.

#pragma once

#include "sandbox/mounter.h"
#include "sandbox/protocol.h"

namespace mayfly::sandbox {

// Also writes the blueprint's files.
Result<> add_settings(const Mounter& mounter, const Construct& plan);

}  // namespace mayfly::sandbox
