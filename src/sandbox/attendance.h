// What process 1 does for a running program, on the host's kernel or on gVisor's.

#pragma once

#include <optional>

#include "os/channel.h"
#include "sandbox/launch.h"

namespace mayfly::sandbox {

// Reaps every process that has ended. Returns the program's status if it is among them.
Result<std::optional<os::ExitStatus>> reap(os::Channel& channel, const Launched& program,
                                           bool was_told_to_stop);

// Takes one request.
Result<> obey(os::Channel& channel, bool& was_told_to_stop);

void end_all_processes();

}  // namespace mayfly::sandbox
