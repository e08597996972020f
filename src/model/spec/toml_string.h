// Quoting for TOML, without bringing in toml++.

#pragma once

#include <string>
#include <string_view>

namespace mayfly {

// A TOML string with this content.
std::string toml_quoted(std::string_view text);

}  // namespace mayfly
