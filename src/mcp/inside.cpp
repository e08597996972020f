#include "mcp/inside.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "mcp/spec_tools.h"
#include "model/mcp_protocol.h"
#include "task/rpc/guest_client.h"

namespace mayfly::mcp {
namespace {

namespace asked = task::guest_request;
using mcp_protocol::member;
using mcp_protocol::text_of;

// Offered as "task_<name>". Its parameters are texts.
struct GuestVerb {
  std::string name;
  task::GuestRequest (*request)(const Json& arguments);
  std::string description;
  std::vector<std::pair<std::string, std::string>> parameters;
  bool are_optional = false;
};

asked::Note note_request(const Json& arguments) {
  asked::Note note;
  for (const char* kind : {"plan", "done", "decision", "unfinished", "next", "remark"}) {
    if (std::string text = text_of(arguments, kind); !text.empty())
      note.parts.push_back({kind, std::move(text)});
  }
  return note;
}

const std::vector<GuestVerb>& guest_verbs() {
  static const std::vector<GuestVerb> verbs{
      {"status", [](const Json&) -> task::GuestRequest { return asked::Status(); },
       "Show the objective, what is left of the budget, and your notes."},
      {"check", [](const Json&) -> task::GuestRequest { return asked::Check(); },
       "Get the verdict that your work would get now, from the real checks in a fresh copy."},
      {"note",
       [](const Json& arguments) -> task::GuestRequest { return note_request(arguments); },
       "Record your progress. You get it back if the task is stopped and resumed.",
       {{"plan", "The plan; replaces the last one"},
        {"done", "A step that is finished"},
        {"decision", "A choice that was made, and why"},
        {"unfinished", "Something that is left undone"},
        {"next", "The next action; replaces the last one"},
        {"remark", "Anything else that is worth keeping"}},
       true},
      {"checkpoint", [](const Json&) -> task::GuestRequest { return asked::TakeCheckpoint(); },
       "Save your work now, for a person to go back to."},
      {"ask",
       [](const Json& arguments) -> task::GuestRequest {
         return asked::AskForHost{text_of(arguments, "host")};
       },
       "Ask a person to allow a host that the network refuses. Waits for the answer.",
       {{"host", "HOST[:PORT], with \",read\" after it if reading is enough"}}},
      {"blocked",
       [](const Json& arguments) -> task::GuestRequest {
         return asked::Blocked{text_of(arguments, "reason")};
       },
       "End the task, if only a person can help.",
       {{"reason", "What is in the way"}}},
  };
  return verbs;
}

Json verb_entry(const GuestVerb& verb) {
  Json schema = object_schema();
  for (const auto& [name, about] : verb.parameters)
    add_text(schema, name, about, !verb.are_optional);
  return {
      {"name", "task_" + verb.name}, {"description", verb.description}, {"inputSchema", schema}};
}

// Null if the server does not say in time.
Json entry_at_server(const std::string& tool, os::Deadline deadline) {
  const Result<os::Fd> call = task::call_from_inside(asked::DescribeTool{tool});
  if (!call) return {};
  const Result<task::Response> response = task::await_response(*call, deadline);
  return response ? mcp_protocol::parse(response->json) : Json();
}

Result<Json> declared_tools() {
  return mcp_protocol::parse(TRY(task::ask_from_inside(asked::ListTools())).json);
}

Result<Json> list_inside() {
  Json entries = Json::array();
  const os::Deadline deadline = os::Clock::now() + time_to_describe;
  for (const Json& tool : TRY(declared_tools())) {
    entries.push_back(
        tool_entry(tool, [&] { return entry_at_server(text_of(tool, "name"), deadline); }));
  }
  for (const GuestVerb& verb : guest_verbs()) entries.push_back(verb_entry(verb));
  return entries;
}

Result<task::GuestRequest> tool_request(const std::string& name, const Json& arguments) {
  Json tool;
  for (Json& one : TRY(declared_tools())) {
    if (text_of(one, "name") == name) tool = std::move(one);
  }
  if (tool.is_null())
    return refuse(ErrorCode::tool_not_found, "there is no tool " + shortened(name, 60));
  return call_request(tool, arguments);
}

Reply guest_api_reply(const os::Fd& call) {
  const Result<task::Response> response = task::await_response(call);
  return response ? reply_for(*response) : reply_for(response.error());
}

Result<CallResult> call_inside(const std::string& name, const Json& arguments) {
  const auto verb = std::ranges::find_if(
      guest_verbs(), [&](const GuestVerb& one) { return name == "task_" + one.name; });
  const Result<task::GuestRequest> request =
      verb == guest_verbs().end() ? tool_request(name, arguments) : verb->request(arguments);
  if (!request && request.error().code == ErrorCode::tool_not_found)
    return Failure(request.error());
  Result<os::Fd> call = request ? task::call_from_inside(*request) : Failure(request.error());
  if (!call) return CallResult(reply_for(call.error()));
  return CallResult(PendingReply{std::move(*call), guest_api_reply});
}

}  // namespace

ToolProvider inside_provider() {
  return {"Actions that the host performs for this task, and the task's own status and notes.",
          list_inside, call_inside};
}

}  // namespace mayfly::mcp
