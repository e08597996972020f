// A Model Context Protocol server of tools, over a pair of streams. It knows nothing of what it
// offers. It serves clients that begin with a handshake, and those that name a version in each
// request.

#pragma once

#include <functional>
#include <string>
#include <variant>

#include "model/record/json.h"
#include "os/fd.h"

namespace mayfly::mcp {

struct Reply {
  std::string text;
  bool is_error = false;       // The model reads such a reply too, and may put its call right.
  bool is_structured = false;  // The text is a JSON object, as the tool's outputSchema describes.

  void fields(auto& visit) { visit(text, is_error, is_structured); }
};

// What a call is busy with, for a client that has asked for progress.
struct ProgressNote {
  std::string text;

  void fields(auto& visit) { visit(text); }
};

using CallUpdate = std::variant<Reply, ProgressNote>;

Reply reply_for(const Error& error);

// A call that is answered later, while others are served. Cancelling it destroys this.
struct PendingReply {
  os::Fd ready;
  std::function<CallUpdate(const os::Fd& ready)>
      read;  // Each time that is readable, until a Reply.
};

using CallResult = std::variant<Reply, PendingReply>;

struct ToolProvider {
  std::string instructions;

  // An array, each with a name, a description and an inputSchema.
  std::function<Result<Json>()> list;

  // `arguments` is an object. A failure is the protocol's own error, as for an unknown tool.
  std::function<Result<CallResult>(const std::string& name, const Json& arguments)> call;
};

// Returns when the input has ended and every call is answered, or when the client has gone.
Result<> serve(int input, int output, const ToolProvider& provider);

}  // namespace mayfly::mcp
