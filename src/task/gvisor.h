// Whether this host has gVisor.

#pragma once

#include <string>

#include "task/doctor.h"
#include "task/host.h"

namespace mayfly::task {

// The first on the user's PATH outside the repository.
Result<std::string> locate_runsc(const Host& host);

// Runs a program on it. Mayfly works without gVisor, so this is skipped if it cannot pass.
Diagnosis diagnose_gvisor(const Host& host);

}  // namespace mayfly::task
