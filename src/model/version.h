// Mayfly's version. CMakeLists.txt reads it from here.

#pragma once

#include <string_view>

namespace mayfly {

inline constexpr std::string_view mayfly_version = "0.1.0";

}  // namespace mayfly
