// The JSON that the gateway reads. It is in one place because the library is slow to compile.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/clock.h"

namespace mayfly::gateway {

// Whether a model call offers the model a search, a fetch or a remote MCP server that the provider
// runs: a way out of the workbench, and in for untrusted text, that no host rule sees. A body that
// is not JSON might, so it counts as one that does.
bool asks_provider_to_browse(std::string_view body);

struct IssuedToken {
  std::string value;
  std::optional<Duration> lifetime;
};

// An OAuth token endpoint's reply.
std::optional<IssuedToken> read_token_reply(std::string_view body);

}  // namespace mayfly::gateway
