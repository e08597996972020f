// The gateway reads what a task and the world send it while it holds secrets, so it keeps only what
// that needs: TCP sockets. It has no files, no capabilities, no way to start or trace a process,
// and no Unix socket but its channel.

#pragma once

#include <sys/types.h>

#include <optional>

#include "os/error.h"

namespace mayfly::gateway {

// Confines the calling process, which has one thread. The host's root becomes `run_as`.
Result<> confine(std::optional<uid_t> run_as);

}  // namespace mayfly::gateway
