// The first process of a workbench: Mayfly's own executable, run again in new namespaces.

#pragma once

#include <string_view>

namespace mayfly::sandbox {

// The first argument by which main knows to call init_main.
inline constexpr std::string_view init_argument = "--workbench-init";

int init_main();

}  // namespace mayfly::sandbox
