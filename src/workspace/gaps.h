// What a cached layer lacks because the user's machine did not have it, and how to tell cheaply
// that it may have arrived.

#pragma once

#include <string>

#include "os/text.h"

namespace mayfly::workspace {

struct Gaps {
  Strings notes;    // For the user.
  Strings awaited;  // Each is a path's time of change, a space and the path.

  // Call this before looking for what is wanted, so that no arrival falls in between.
  static std::string watch(const std::string& path);

  void add(const Gaps& other);
};

// What watch() would give now for each.
Strings watched_again(const Strings& awaited);

}  // namespace mayfly::workspace
