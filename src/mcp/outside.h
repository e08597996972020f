// The MCP tools for a client outside the workbench: those that manage workbenches, and the spec's
// tools. None of them can approve, accept, trust or undo a person's order.

#pragma once

#include "mcp/workbench_registry.h"

namespace mayfly::mcp {

// `registry` must outlive the result. Refuses a spec whose tool names clash with the server's own.
Result<ToolProvider> outside_provider(const WorkbenchRegistry& registry);

}  // namespace mayfly::mcp
