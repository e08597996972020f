#include "task/rpc/guest_client.h"

#include <nlohmann/json.hpp>

#include "agents/prompt.h"
#include "os/wire.h"
#include "sandbox/network.h"

namespace mayfly::task {

Result<Response> ask_from_inside(const GuestRequest& request) {
  return await_response(TRY(call_from_inside(request)));
}

Result<os::Fd> call_from_inside(const GuestRequest& request) {
  Result<os::Fd> call = place_call(sandbox::guest_api_socket, os::encode(request));
  if (call || call.error().kind == Error::Kind::refusal) return call;
  return refuse(ErrorCode::task_outside,
                "`mayfly task` works only for a task's own command or agent",
                "From outside, use `mayfly show ID` and `mayfly checkpoint ID`.");
}

Json tool_document(const Tool& tool) {
  const bool has_params = tool.params || !tool.is_mcp();
  return {{"name", tool.name},
          {"description", tool.description},
          {"class", to_name(tool.tool_class)},
          {"terms", agents::tool_terms(tool)},
          {"writes", tool.writes()},
          {"params", has_params ? Json(tool.params.value_or(ToolArguments())) : Json()}};
}

}  // namespace mayfly::task
