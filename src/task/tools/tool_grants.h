// Whether a task may use a tool.

#pragma once

#include "store/store.h"
#include "task/admission/host.h"

namespace mayfly::task {

// Refuses a spec with a tool whose program is missing.
Result<> admit_tools(const Host& host, const Spec& spec);

// An undeclared tool does not exist.
Result<const Tool*> find_tool(const Spec& spec, const std::string& name);

// Refuses a task whose tools have been taken away. Asked last thing before each call starts, and
// before each proposal is released.
Result<> require_tools_allowed(store::Store& store, const TaskRecord& record);

// The same, and refuses a grant that has expired.
Result<> require_grant(store::Store& store, const TaskRecord& record, const Tool& tool);

}  // namespace mayfly::task
