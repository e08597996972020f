#include "mcp/spec_tools.h"

#include <nlohmann/json.hpp>

#include "model/mcp_protocol.h"
#include "model/spec/tool.h"

namespace mayfly::mcp {
namespace {

using mcp_protocol::member;
using mcp_protocol::text_of;

constexpr const char* key_parameter = "idempotency_key";

}  // namespace

Json object_schema() {
  return {{"type", "object"}, {"properties", Json::object()}};
}

void add_text(Json& schema, const std::string& name, const std::string& about, bool is_required) {
  schema["properties"][name] = {{"type", "string"}, {"description", about}};
  if (!is_required) return;
  if (!member(schema, "required").is_array()) schema["required"] = Json::array();
  schema["required"].push_back(name);
}

Json tool_entry(const Json& tool, const std::function<Json()>& ask_server) {
  std::string description = text_of(tool, "description");
  Json schema = object_schema();
  if (member(tool, "params").is_null()) {
    const Json entry = ask_server();
    if (description.empty()) description = text_of(entry, "description");
    if (member(member(entry, "inputSchema"), "properties").is_object()) {
      schema = member(entry, "inputSchema");
    }
  } else {
    // In words, since providers refuse a `pattern` in any dialect but their own.
    for (const auto& [parameter, pattern] : member(tool, "params").items()) {
      const std::string text = pattern.get<std::string>();
      add_text(schema, parameter, "All of it must match " + text, !matches_whole(text, ""));
    }
  }
  const bool writes = member(tool, "writes") == true;
  if (writes && !schema["properties"].contains(key_parameter)) {
    add_text(schema, key_parameter,
             "Leave this out. Only to make an earlier call a second time, give a new word here.",
             false);
  }
  return {
      {"name", text_of(tool, "name")},
      {"description", trim(description + " (Done by the host; " + text_of(tool, "terms") + ".)")},
      {"inputSchema", schema},
      {"annotations", {{"readOnlyHint", !writes}}}};
}

task::guest_request::CallTool call_request(const Json& tool, const Json& arguments) {
  task::guest_request::CallTool request{text_of(tool, "name"), text_of(arguments, key_parameter)};
  for (const auto& [parameter, value] : arguments.items()) {
    const bool is_the_tools_own = member(tool, "params").contains(parameter);
    if (value.is_null() || (parameter == key_parameter && !is_the_tools_own)) continue;
    request.assignments.push_back(
        parameter + "=" + (value.is_string() ? value.get<std::string>() : json_text(value)));
  }
  return request;
}

Reply reply_for(const task::Response& response) {
  if (!response.text.empty()) return {response.text};
  const Json result = mcp_protocol::parse(response.json);
  std::string text = mcp_protocol::text_of(result, "output");
  if (const std::string message = mcp_protocol::text_of(result, "message"); !message.empty()) {
    text.insert(0, message + "\n");
  }
  return {text.empty() ? "Done." : text, mcp_protocol::text_of(result, "status") == "failed"};
}

}  // namespace mayfly::mcp
