// What the workbench_* tools take and give, as a client is told.

#pragma once

#include "model/record/json.h"

namespace mayfly::mcp {

inline constexpr const char* id_parameter = "workbench_id";

// Their entries in the list of tools.
Json workbench_entries();

// Adds id_parameter and an outputSchema to the entry of one of the spec's tools.
void complete_tool_entry(Json& entry);

// Holds `arguments` to the names, types and ranges of an entry's own parameters. Null counts as
// left out.
Result<> check_parameters(const Json& entry, const Json& arguments);

}  // namespace mayfly::mcp
