// Does one call's work in a child process, where it may block and may open the store. Cancelling
// the call kills the child, and with its connections goes any command that it had started.

#pragma once

#include "mcp/server.h"

namespace mayfly::mcp {

using ProgressCallback = std::function<void(std::string_view)>;

// The calling process has one thread and no open store.
Result<PendingReply> start_worker(const std::function<Reply(const ProgressCallback&)>& work);

}  // namespace mayfly::mcp
