#include "builtin/provider_format.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "model/mcp_protocol.h"
#include "os/digest.h"

namespace mayfly::builtin {
namespace {

using mcp_protocol::member;
using mcp_protocol::text_of;

constexpr int64_t max_reply_tokens = 16'384;

// Servers fail on a history with arguments that they cannot parse.
Json arguments_of(const ToolCall& call) {
  Json arguments = mcp_protocol::parse(call.arguments);
  return arguments.is_object() ? arguments : Json::object();
}

Json text_block(std::string_view text) {
  return {{"type", "text"}, {"text", text}};
}

// The roles have to alternate.
void add_block(Json& messages, const char* role, Json block) {
  if (messages.empty() || messages.back()["role"] != role) {
    messages.push_back({{"role", role}, {"content", Json::array()}});
  }
  messages.back()["content"].push_back(std::move(block));
}

void add_anthropic_turn(Json& messages, const Turn& turn) {
  const Json thoughts = mcp_protocol::parse(turn.reasoning);
  if (thoughts.is_array() && (!turn.text.empty() || !turn.actions.empty())) {
    for (const Json& block : thoughts) add_block(messages, "assistant", block);
  }
  if (!turn.text.empty()) add_block(messages, "assistant", text_block(turn.text));
  for (const Action& action : turn.actions) {
    add_block(messages, "assistant",
              {{"type", "tool_use"},
               {"id", action.call.id},
               {"name", action.call.name},
               {"input", arguments_of(action.call)}});
  }
  for (const Action& action : turn.actions) {
    const ToolResult result = action.result.value_or(ToolResult());
    add_block(messages, "user",
              {{"type", "tool_result"},
               {"tool_use_id", action.call.id},
               {"content", result_text(result)},
               {"is_error", result.failed}});
  }
  for (const std::string& told : turn.told) add_block(messages, "user", text_block(told));
}

Json anthropic_request(const ModelAccess& model, const Conversation& conversation) {
  Json messages = Json::array();
  add_block(messages, "user", text_block(conversation.preface));
  for (const Turn& turn : conversation.history) add_anthropic_turn(messages, turn);
  Json system = text_block(conversation.instructions);
  // A request without tools is for a summary, and no later one begins as it does.
  if (!conversation.tools.empty()) {
    system["cache_control"] = {{"type", "ephemeral"}};
    messages.back()["content"].back()["cache_control"] = system["cache_control"];
  }
  Json request{{"model", model.name},
               {"max_tokens", std::min(max_reply_tokens, model.context / 4)},
               {"system", Json::array({system})}};
  for (const ToolEntry& tool : conversation.tools) {
    request["tools"].push_back({{"name", tool.name},
                                {"description", tool.description},
                                {"input_schema", mcp_protocol::parse(tool.schema)}});
  }
  request["messages"] = std::move(messages);
  return request;
}

// Some servers' templates refuse two in a row.
void add_user_text(Json& messages, std::string_view text) {
  if (messages.back()["role"] == "user") {
    messages.back()["content"].get_ref<std::string&>().append("\n\n").append(text);
  } else {
    messages.push_back({{"role", "user"}, {"content", text}});
  }
}

void add_chat_turn(Json& messages, const Turn& turn) {
  if (!turn.text.empty() || !turn.actions.empty()) {
    Json message{{"role", "assistant"}, {"content", turn.text}};
    if (const Json more = mcp_protocol::parse(turn.reasoning); more.is_object()) {
      message.update(more);
    }
    for (const Action& action : turn.actions) {
      const ToolCall& call = action.call;
      Json written{
          {"id", call.id},
          {"type", "function"},
          {"function", {{"name", call.name}, {"arguments", json_text(arguments_of(call))}}}};
      if (!call.opaque.empty()) written["extra_content"] = mcp_protocol::parse(call.opaque);
      message["tool_calls"].push_back(std::move(written));
    }
    messages.push_back(std::move(message));
  }
  for (const Action& action : turn.actions) {
    messages.push_back({{"role", "tool"},
                        {"tool_call_id", action.call.id},
                        {"content", result_text(action.result.value_or(ToolResult()))}});
  }
  for (const std::string& told : turn.told) add_user_text(messages, told);
}

// It names no limit for the reply, since servers disagree on what that is called.
Json chat_request(const ModelAccess& model, const Conversation& conversation) {
  Json messages = Json::array();
  messages.push_back({{"role", "system"}, {"content", conversation.instructions}});
  add_user_text(messages, conversation.preface);
  for (const Turn& turn : conversation.history) add_chat_turn(messages, turn);
  Json request{{"model", model.name}};
  for (const ToolEntry& tool : conversation.tools) {
    request["tools"].push_back({{"type", "function"},
                                {"function",
                                 {{"name", tool.name},
                                  {"description", tool.description},
                                  {"parameters", mcp_protocol::parse(tool.schema)}}}});
  }
  request["messages"] = std::move(messages);
  return request;
}

std::optional<ModelReply> anthropic_reply(const Json& document) {
  const Json& content = member(document, "content");
  if (!content.is_array()) return std::nullopt;
  ModelReply reply;
  Json thoughts = Json::array();
  for (const Json& block : content) {
    const std::string type = text_of(block, "type");
    if (type == "text") reply.turn.text += text_of(block, "text");
    if (type == "thinking" || type == "redacted_thinking") thoughts.push_back(block);
    if (type != "tool_use") continue;
    reply.turn.actions.push_back(
        {{text_of(block, "id"), text_of(block, "name"), json_text(member(block, "input"))}});
  }
  if (!thoughts.empty()) reply.turn.reasoning = json_text(thoughts);
  const std::string why = text_of(document, "stop_reason");
  if (why == "max_tokens" || why == "model_context_window_exceeded") {
    reply.end = ModelReply::End::cut_short;
  }
  if (why == "refusal") reply.end = ModelReply::End::refused;
  return reply;
}

ToolCall chat_call(const Json& written) {
  const Json& function = member(written, "function");
  const Json& arguments = member(function, "arguments");
  const Json& extra = member(written, "extra_content");
  ToolCall call{text_of(written, "id"), text_of(function, "name"),
                arguments.is_object() ? json_text(arguments) : text_of(function, "arguments"),
                extra.is_null() ? "" : json_text(extra)};
  if (trim(call.arguments).empty()) call.arguments = "{}";
  return call;
}

std::optional<ModelReply> chat_reply(const Json& document) {
  const Json& choices = member(document, "choices");
  if (!choices.is_array() || choices.empty()) return std::nullopt;
  const Json& message = member(choices[0], "message");
  const std::string why = text_of(choices[0], "finish_reason");
  if (!message.is_object() || why == "error") return std::nullopt;

  ModelReply reply{{.text = text_of(message, "content") + text_of(message, "refusal")}};
  if (const Json& parts = member(message, "content"); parts.is_array()) {
    for (const Json& part : parts) reply.turn.text += text_of(part, "text");
  }
  if (const Json& calls = member(message, "tool_calls"); calls.is_array()) {
    for (const Json& written : calls) reply.turn.actions.push_back({chat_call(written)});
  }
  Json reasoning = Json::object();
  for (const char* key : {"reasoning_content", "reasoning_details"}) {
    if (!member(message, key).is_null()) reasoning[key] = member(message, key);
  }
  if (!reasoning.empty()) reply.turn.reasoning = json_text(reasoning);
  if (why == "length") reply.end = ModelReply::End::cut_short;
  if (why == "content_filter" || !text_of(message, "refusal").empty()) {
    reply.end = ModelReply::End::refused;
  }
  return reply;
}

}  // namespace

std::string request_body(const ModelAccess& model, const Conversation& conversation) {
  const auto write = model.api == ModelApi::anthropic ? anthropic_request : chat_request;
  return write(model, conversation).dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<ModelReply> parse_reply(ModelApi api, std::string_view body) {
  const auto read = api == ModelApi::anthropic ? anthropic_reply : chat_reply;
  std::optional<ModelReply> reply = read(mcp_protocol::parse(body));
  if (!reply) return reply;
  reply->turn.text = std::string(trim(reply->turn.text));
  Strings ids{""};
  for (Action& action : reply->turn.actions) {
    ToolCall& call = action.call;
    if (std::ranges::count(ids, call.id) > 0) call.id = "call_" + os::to_hex(os::random_bytes(12));
    if (call.name.empty()) call.name = "unnamed";
    ids.push_back(call.id);
  }
  return reply;
}

}  // namespace mayfly::builtin
