// Each agent's JSON events. read_event is declared in transcript.h.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "agents/transcript.h"

namespace mayfly::agents {
namespace {

using Kind = AgentEvent::Kind;
using AgentEvents = std::vector<AgentEvent>;

// A value of any shape, or none. It never copies or prints one, since both recurse.
class JsonView {
 public:
  explicit JsonView(const nlohmann::json* value) : value_(value) {}

  // By keys with dots between them.
  JsonView operator[](std::string_view path) const {
    const nlohmann::json* at = value_;
    for (const std::string_view key : split(path, '.')) {
      at = at != nullptr && at->contains(key) ? &at->at(key) : nullptr;
    }
    return JsonView(at);
  }

  std::string text() const {
    return value_ != nullptr && value_->is_string() ? value_->get<std::string>() : "";
  }
  int64_t number() const {
    return value_ != nullptr && value_->is_number_integer() ? value_->get<int64_t>() : 0;
  }
  bool is_true() const { return value_ != nullptr && value_->is_boolean() && value_->get<bool>(); }

  std::vector<JsonView> items() const {
    std::vector<JsonView> views;
    if (value_ == nullptr || !value_->is_array()) return views;
    views.reserve(value_->size());
    for (const nlohmann::json& item : *value_) views.emplace_back(&item);
    return views;
  }

 private:
  const nlohmann::json* value_;
};

// With the one argument that says most about it.
AgentEvent tool_call(const std::string& name, JsonView arguments) {
  for (const std::string_view key :
       split("command file_path filePath pattern path dir_path url query description", ' ')) {
    const std::string value = arguments[key].text();
    if (!value.empty()) return {Kind::tool, fmt::format("{}: {}", name, value)};
  }
  return {Kind::tool, name};
}

AgentEvent exit_status(int64_t code) {
  return {Kind::trouble, fmt::format("exit status {}", code)};
}

AgentEvents claude(const std::string& type, JsonView event) {
  AgentEvents found{{Kind::session, event["session_id"].text()}};
  if (type == "result" && event["is_error"].is_true()) {
    const std::string result = event["result"].text();
    found.push_back({Kind::failure, result.empty() ? event["subtype"].text() : result});
  }
  if (type == "system" && event["subtype"].text() == "api_retry") {
    found.push_back({Kind::trouble, "the model call is tried again: " + event["error"].text()});
  }
  if (!event["error"].text().empty()) return found;  // The result will repeat it.
  for (const JsonView block : event["message.content"].items()) {
    const std::string kind = block["type"].text();
    if (kind == "text" && type == "assistant")
      found.push_back({Kind::speech, block["text"].text()});
    if (kind == "tool_use") found.push_back(tool_call(block["name"].text(), block["input"]));
    if (block["is_error"].is_true()) found.push_back({Kind::trouble, block["content"].text()});
  }
  return found;
}

// It passes on the provider's whole reply.
std::string innermost_message(const std::string& message) {
  const nlohmann::json reply = nlohmann::json::parse(message, nullptr, false);
  const std::string inner = JsonView(&reply)["error.message"].text();
  return inner.empty() ? message : inner;
}

AgentEvents codex(const std::string& type, JsonView event) {
  if (type == "thread.started") return {{Kind::session, event["thread_id"].text()}};
  if (type == "error") return {{Kind::trouble, innermost_message(event["message"].text())}};
  if (type == "turn.failed") {
    return {{Kind::failure, innermost_message(event["error.message"].text())}};
  }
  const JsonView item = event["item"];
  const std::string kind = item["type"].text();
  if (type == "item.started" && kind == "command_execution") return {tool_call("shell", item)};
  if (type != "item.completed") return {};
  if (kind == "agent_message") return {{Kind::speech, item["text"].text()}};
  if (kind == "error") return {{Kind::trouble, item["message"].text()}};
  if (kind == "mcp_tool_call") return {tool_call(item["tool"].text(), item["arguments"])};
  if (item["exit_code"].number() != 0) return {exit_status(item["exit_code"].number())};
  AgentEvents edits;
  for (const JsonView change : item["changes"].items()) {
    edits.push_back(tool_call(change["kind"].text(), change));
  }
  return edits;
}

AgentEvents gemini(const std::string& type, JsonView event) {
  if (type == "init") return {{Kind::session, event["session_id"].text()}};
  if (type == "message" && event["role"].text() == "assistant") {
    return {{event["delta"].is_true() ? Kind::speech_part : Kind::speech, event["content"].text()}};
  }
  if (type == "tool_use") return {tool_call(event["tool_name"].text(), event["parameters"])};
  if (type == "error") return {{Kind::trouble, event["message"].text()}};
  if (event["status"].text() != "error") return {};
  return {{type == "result" ? Kind::failure : Kind::trouble, event["error.message"].text()}};
}

AgentEvents opencode(const std::string& type, JsonView event) {
  AgentEvents found{{Kind::session, event["sessionID"].text()}};
  if (type == "text") found.push_back({Kind::speech, event["part.text"].text()});
  if (type == "error") {
    const std::string message = event["error.data.message"].text();
    found.push_back({Kind::failure, message.empty() ? event["error.name"].text() : message});
  }
  if (type != "tool_use") return found;
  const JsonView state = event["part.state"];
  found.push_back(tool_call(event["part.tool"].text(), state["input"]));
  if (state["status"].text() == "error") found.push_back({Kind::trouble, state["error"].text()});
  if (const int64_t code = state["metadata.exit"].number()) found.push_back(exit_status(code));
  return found;
}

}  // namespace

std::optional<AgentEvents> read_event(Format format, std::string_view line) {
  if (format == Format::text || !line.starts_with('{')) return std::nullopt;
  const nlohmann::json document = nlohmann::json::parse(line, nullptr, false);
  if (!document.is_object()) return std::nullopt;
  const JsonView event(&document);
  const std::string type = event["type"].text();
  switch (format) {
    case Format::claude: return claude(type, event);
    case Format::codex: return codex(type, event);
    case Format::gemini: return gemini(type, event);
    case Format::opencode: return opencode(type, event);
    case Format::text: break;
  }
  return std::nullopt;
}

}  // namespace mayfly::agents
