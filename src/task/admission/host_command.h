// Finds the program of a command that runs on the host, such as a tool's or `escalate`.

#pragma once

#include "model/spec/spec.h"
#include "task/admission/host.h"

namespace mayfly::task {

// `key` names the command in an error.
Result<std::string> locate_host_program(const Host& host, const HostCommand& command,
                                        std::string_view key);

}  // namespace mayfly::task
