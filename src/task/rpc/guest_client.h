// How a program inside a workbench reaches its supervisor, as `mayfly task` does.

#pragma once

#include "model/record/json.h"
#include "task/rpc/requests.h"
#include "task/rpc/rpc.h"

namespace mayfly::task {

Result<Response> ask_from_inside(const GuestRequest& request);

// The same in two steps. Returns the connection, for await_response.
Result<os::Fd> call_from_inside(const GuestRequest& request);

// One entry of the answer to guest_request::ListTools.
Json tool_document(const Tool& tool);

}  // namespace mayfly::task
