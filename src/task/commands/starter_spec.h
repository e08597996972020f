// The spec that `mayfly init` writes, from the build files that it finds.

#pragma once

#include <string>

#include "os/dir.h"

namespace mayfly::task {

struct StarterSpec {
  std::string text;
  std::string setup;
  Strings checks;
};

StarterSpec starter_spec(const os::Dir& repository);

}  // namespace mayfly::task
