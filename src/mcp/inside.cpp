#include "mcp/inside.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "mcp/spec_tools.h"
#include "model/mcp_protocol.h"
#include "task/desk.h"

namespace mayfly::mcp {
namespace {

using mcp_protocol::member;
using mcp_protocol::text_of;

// Offered as "task_<name>". Its parameters are texts.
struct DeskVerb {
  std::string name;
  std::string description;
  std::vector<std::pair<std::string, std::string>> parameters;
  bool takes_pairs = false;  // Each is optional, and is sent after its name.
};

const std::vector<DeskVerb>& desk_verbs() {
  static const std::vector<DeskVerb> verbs{
      {"status", "Show the objective, what is left of the budget, and your notes."},
      {"note",
       "Record your progress. You get it back if the task is stopped and resumed.",
       {{"plan", "The plan; replaces the last one"},
        {"done", "A step that is finished"},
        {"decision", "A choice that was made, and why"},
        {"unfinished", "Something that is left undone"},
        {"next", "The next action; replaces the last one"},
        {"remark", "Anything else that is worth keeping"}},
       true},
      {"checkpoint", "Save your work now, for a person to go back to."},
      {"ask",
       "Ask a person to allow a host that the network refuses. Waits for the answer.",
       {{"host", "HOST[:PORT], with \",read\" after it if reading is enough"}}},
      {"blocked", "End the task, if only a person can help.", {{"reason", "What is in the way"}}},
  };
  return verbs;
}

Json verb_entry(const DeskVerb& verb) {
  Json schema = object_schema();
  for (const auto& [name, about] : verb.parameters)
    add_text(schema, name, about, !verb.takes_pairs);
  return {
      {"name", "task_" + verb.name}, {"description", verb.description}, {"inputSchema", schema}};
}

// Null if the server does not say in time.
Json entry_at_server(const std::string& tool, os::Deadline deadline) {
  const Result<os::Fd> call = task::place_desk_call({"describe", tool});
  if (!call) return {};
  const Result<task::Response> response = task::await_response(*call, deadline);
  return response ? mcp_protocol::parse(response->json) : Json();
}

Result<Json> declared_tools() {
  return mcp_protocol::parse(TRY(task::call_desk({"tools"})).json);
}

Result<Json> list_inside() {
  Json entries = Json::array();
  const os::Deadline deadline = os::Clock::now() + time_to_describe;
  for (const Json& tool : TRY(declared_tools())) {
    entries.push_back(
        tool_entry(tool, [&] { return entry_at_server(text_of(tool, "name"), deadline); }));
  }
  for (const DeskVerb& verb : desk_verbs()) entries.push_back(verb_entry(verb));
  return entries;
}

Strings verb_words(const DeskVerb& verb, const Json& arguments) {
  Strings words{verb.name};
  for (const auto& [name, about] : verb.parameters) {
    const std::string text = text_of(arguments, name);
    if (verb.takes_pairs && text.empty()) continue;
    if (verb.takes_pairs) words.push_back(name);
    words.push_back(text);
  }
  return words;
}

Result<Strings> tool_words(const std::string& name, const Json& arguments) {
  Json tool;
  for (Json& one : TRY(declared_tools())) {
    if (text_of(one, "name") == name) tool = std::move(one);
  }
  if (tool.is_null()) return refuse("tool.not_found", "there is no tool " + shortened(name, 60));
  return call_words(tool, arguments);
}

Reply desk_reply(const os::Fd& call) {
  const Result<task::Response> response = task::await_response(call);
  return response ? reply_for(*response) : reply_for(response.error());
}

Result<Progress> call_inside(const std::string& name, const Json& arguments) {
  const auto verb = std::ranges::find_if(
      desk_verbs(), [&](const DeskVerb& one) { return name == "task_" + one.name; });
  const Result<Strings> words =
      verb == desk_verbs().end() ? tool_words(name, arguments) : verb_words(*verb, arguments);
  if (!words && words.error().code == "tool.not_found") return Failure(words.error());
  Result<os::Fd> call = words ? task::place_desk_call(*words) : Failure(words.error());
  if (!call) return Progress(reply_for(call.error()));
  return Progress(Pending{std::move(*call), desk_reply});
}

}  // namespace

Offer inside_offer() {
  return {"Actions that the host performs for this task, and the task's own status and notes.",
          list_inside, call_inside};
}

}  // namespace mayfly::mcp
