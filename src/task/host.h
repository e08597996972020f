// Where Mayfly was started: the user's variables, and the places that follow from them.

#pragma once

#include <string>

#include "os/environment.h"
#include "os/error.h"

namespace mayfly::task {

struct Host {
  os::Environment environment;
  std::string directory;  // The current one, or that given with -C.
  std::string home;
  std::string store;
  std::string config;  // The folder that holds config.toml.

  static Result<Host> from(os::Environment environment, const std::string& directory);
};

}  // namespace mayfly::task
