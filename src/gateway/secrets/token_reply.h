// A token endpoint's JSON. It has a file of its own because the library is slow to compile.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/clock.h"

namespace mayfly::gateway {

struct IssuedToken {
  std::string value;
  std::optional<Duration> lifetime;
};

// An OAuth token endpoint's reply.
std::optional<IssuedToken> read_token_reply(std::string_view body);

}  // namespace mayfly::gateway
