// The programs in probes/, which run inside test runners that have no suitable report of their own.

#pragma once

#include <map>
#include <string>
#include <string_view>

namespace mayfly::task {

// Each file's content, by its name.
std::map<std::string, std::string_view> test_probes();

}  // namespace mayfly::task
