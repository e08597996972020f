// Files that the build puts into the executable.

#pragma once

#include <map>
#include <string_view>

namespace mayfly::server {

std::string_view openapi_document();

// Those of page/, by name.
std::map<std::string_view, std::string_view> page_files();

}  // namespace mayfly::server
