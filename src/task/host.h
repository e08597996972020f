// Where Mayfly was started: the user's variables, and the places that follow from them.

#pragma once

#include <string>

#include "os/environment.h"
#include "os/error.h"

namespace mayfly::task {

// The tokens of `mayfly serve`. No other command keeps them in its environment.
inline constexpr const char* token_variable = "MAYFLY_TOKEN";
inline constexpr const char* read_token_variable = "MAYFLY_READ_TOKEN";

struct Host {
  os::Environment environment;
  std::string directory;  // The current one, or that given with -C.
  std::string home;
  std::string store;
  std::string config;   // The folder that holds config.toml.
  bool is_pod = false;  // It is a task's own, with nothing else in it.

  static Result<Host> from(os::Environment environment, const std::string& directory);
};

}  // namespace mayfly::task
