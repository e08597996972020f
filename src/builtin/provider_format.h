// A conversation as Anthropic's Messages and OpenAI's Chat Completions write it. Replies are not
// streamed: nobody reads along, and a reply then either came whole or did not come.

#pragma once

#include "builtin/compaction.h"
#include "task/rpc/builtin_protocol.h"

namespace mayfly::builtin {

using task::builtin_protocol::ModelAccess;

struct ToolEntry {
  std::string name;
  std::string description;
  std::string schema;  // JSON.
};

struct Conversation {
  std::string_view instructions;
  std::string_view preface;
  Turns history;  // Each action has its result.
  std::span<const ToolEntry> tools;
};

struct ModelReply {
  enum class End { whole, cut_short, refused };

  Turn turn;
  End end = End::whole;
};

std::string request_body(const ModelAccess& model, const Conversation& conversation);

// Nothing unless `body` is a reply of that API. Each call has an id of its own.
std::optional<ModelReply> parse_reply(ModelApi api, std::string_view body);

}  // namespace mayfly::builtin
