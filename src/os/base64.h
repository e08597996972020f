// Base64, in the standard alphabet.

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mayfly {

std::string to_base64(std::string_view bytes);

// Line breaks are passed over, and the padding may be missing.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace mayfly
