// A tool's result, without what the agent wraps it in that differs from one run to the next.

#pragma once

#include <string>
#include <string_view>

namespace mayfly::gateway {

struct NormalizedResult {
  std::string text;
  bool failed = false;  // The wrapping gives an exit status other than 0.
};

// Only the places where agents write are looked at, so a program that prints "Exit code: 1" among
// its own output has not failed.
NormalizedResult normalize_result(std::string_view text);

}  // namespace mayfly::gateway
