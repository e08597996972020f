// Content that a cached layer lacks because the user's machine did not have it, and a cheap test of
// whether it may have arrived since.

#pragma once

#include <string>

#include "os/text.h"

namespace mayfly::workspace {

struct MissingContent {
  Strings notes;    // For the user.
  Strings awaited;  // Each is a path's time of change, a space and the path.

  // Call this before looking for what is wanted, so that no arrival falls in between.
  static std::string watch(const std::string& path);

  void add(const MissingContent& other);
};

// What watch() would give now for each.
Strings watched_again(const Strings& awaited);

}  // namespace mayfly::workspace
