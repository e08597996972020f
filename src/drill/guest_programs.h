// The drill's programs inside a workbench, as hidden modes of the executable:
//
//   mayfly __drill agent               asks model.test what to run, runs it and reports back
//   mayfly __drill fetch URL [BEARER]  prints a page
//
// Neither runs outside a workbench.

#pragma once

#include "os/environment.h"
#include "os/text.h"

namespace mayfly::drill {

inline constexpr const char* guest_program_argument = "__drill";

// `arguments` begins with guest_program_argument, and has at least one more.
int guest_program_main(const Strings& arguments, const os::Environment& environment);

}  // namespace mayfly::drill
