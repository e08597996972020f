// A Model Context Protocol server of tools, over a pair of streams. It knows nothing of what it
// offers. It serves clients that begin with a handshake, and those that name a version in each
// request.

#pragma once

#include <functional>
#include <string>
#include <variant>

#include "model/json.h"
#include "os/fd.h"

namespace mayfly::mcp {

struct Reply {
  std::string text;
  bool is_error = false;  // The model reads such a reply too, and may put its call right.
};

Reply reply_for(const Error& error);

// A call that is answered later, while others are served. Cancelling it closes the descriptor.
struct Pending {
  os::Fd ready;
  std::function<Reply(const os::Fd& ready)> finish;  // Once that is readable.
};

using Progress = std::variant<Reply, Pending>;

struct Offer {
  std::string instructions;

  // An array, each with a name, a description and an inputSchema.
  std::function<Result<Json>()> list;

  // `arguments` is an object. A failure is the protocol's own error, as for an unknown tool.
  std::function<Result<Progress>(const std::string& name, const Json& arguments)> call;
};

// Returns when the input has ended and every call is answered, or when the client has gone.
Result<> serve(int input, int output, const Offer& offer);

}  // namespace mayfly::mcp
