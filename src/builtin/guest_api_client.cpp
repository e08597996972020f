#include "builtin/guest_api_client.h"

#include <nlohmann/json.hpp>

#include "mcp/spec_tools.h"
#include "model/mcp_protocol.h"

namespace mayfly::builtin {

Result<task::Response> GuestApiClient::say(const task::GuestRequest& request,
                                           os::Deadline deadline) const {
  const os::Fd placed = TRY(task_.call_as_guest(request));
  return task::await_response(placed, deadline);
}

Result<std::vector<HostTool>> GuestApiClient::tools() const {
  const Json documents = mcp_protocol::parse(TRY(say(task::guest_request::ListTools())).json);
  const os::Deadline deadline = os::Clock::now() + mcp::time_to_describe;
  std::vector<HostTool> found;
  for (const Json& document : documents) {
    const std::string name = mcp_protocol::text_of(document, "name");
    const Json entry = mcp::tool_entry(document, [&] {
      const Result<task::Response> described =
          say(task::guest_request::DescribeTool{name}, deadline);
      return described ? mcp_protocol::parse(described->json) : Json();
    });
    found.push_back({{name, mcp_protocol::text_of(entry, "description"),
                      json_text(mcp_protocol::member(entry, "inputSchema"))},
                     json_text(document)});
  }
  return found;
}

Result<std::string> GuestApiClient::call(const HostTool& tool, const Json& arguments) const {
  const task::GuestRequest request =
      mcp::call_request(mcp_protocol::parse(tool.document), arguments);
  const mcp::Reply reply = mcp::reply_for(TRY(say(request)));
  if (reply.is_error) return refuse(ErrorCode::tool_failed, reply.text);
  return reply.text;
}

}  // namespace mayfly::builtin
