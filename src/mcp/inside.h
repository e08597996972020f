// The MCP tools for an agent inside a workbench: the task's tools and the `mayfly task` commands.
// This server has no privileges of its own. It forwards each call to the supervisor's guest API.

#pragma once

#include "mcp/server.h"

namespace mayfly::mcp {

ToolProvider inside_provider();

}  // namespace mayfly::mcp
