// Environment variables as a value, read once in main and passed down.

#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace mayfly::os {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment current_environment();

// An unset variable and an empty one both give `fallback`.
std::string value_of(const Environment& environment, std::string_view name,
                     std::string_view fallback = {});

}  // namespace mayfly::os
