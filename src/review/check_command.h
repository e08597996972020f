// Keeps a check's shell command from losing a failure, or the reports of its tests.

#pragma once

#include "model/spec/spec.h"
#include "os/error.h"

namespace mayfly::review {

// Refuses a command that plainly succeeds whatever its tests do, such as `make test; echo done`.
Result<> require_exit_status(const Argv& command);

// The same command, except that `make test | tail` fails when make does. If `copies` names a
// folder, all that goes into each such filter is also appended to a file *.out there.
Argv keeping_failures(Argv command, const std::string& copies);

// The same command, except that where it sets one of these variables, the value begins with that.
Argv prefixing_variables(Argv command, const os::Environment& prefixes);

}  // namespace mayfly::review
