// The spec's tools as MCP has them, for the servers inside and outside a workbench. A `tool` is as
// task::tool_document gives it.

#pragma once

#include <functional>

#include "mcp/server.h"
#include "model/record/json.h"
#include "task/rpc/requests.h"
#include "task/rpc/rpc.h"

namespace mayfly::mcp {

// For all of the spec's own MCP servers together. Agents wait only so long for the list.
inline constexpr Duration time_to_describe = std::chrono::seconds(20);

Json object_schema();
void add_text(Json& schema, const std::string& name, const std::string& about, bool is_required);

// Its entry in the list. `ask_server` is called if the spec leaves the parameters to the tool's own
// server, and gives that server's entry, or null.
Json tool_entry(const Json& tool, const std::function<Json()>& ask_server);

// The guest API request that calls the tool.
task::guest_request::CallTool call_request(const Json& tool, const Json& arguments);

// Converts a guest API response to the reply that a model sees.
Reply reply_for(const task::Response& response);

}  // namespace mayfly::mcp
