// Tells whether a tool still runs the same code as when a call of it was proposed.

#pragma once

#include <string>

#include "model/spec/tool.h"
#include "task/admission/host.h"

namespace mayfly::task {

// Of the content of the tool's program, of the script that an interpreter among its words is given,
// and of every other executable file that its words name. Other files are data, and may change.
Result<std::string> program_digest(const Host& host, const Tool& tool);

}  // namespace mayfly::task
