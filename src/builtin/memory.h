// What the built-in agent remembers, in parts that are kept apart. Two parts are not here, so that
// nothing here can alter them: the spec's instructions, and the plan and decisions that the model
// has noted, which are in the task's record.
//
// A Memory is stored as os/wire.h encodes it. A new member needs a new first line in
// agent_storage.cpp.

#pragma once

#include <map>
#include <optional>

#include "os/text.h"

namespace mayfly::builtin {

inline constexpr size_t max_facts = 100;
inline constexpr size_t max_artifacts = 200;
inline constexpr size_t max_entry_size = 300;

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  // JSON, if the model has done it right.
  std::string opaque;     // JSON that the provider wants back with the call.

  void fields(auto& visit) { visit(id, name, arguments, opaque); }
};

struct ToolResult {
  std::string text;
  bool is_data = true;  // False for Mayfly's own words.
  bool failed = false;
  bool is_unknown = false;
  std::string stored_as;  // If `text` is only a part, the name of the whole.

  void fields(auto& visit) { visit(text, is_data, failed, is_unknown, stored_as); }
};

struct Action {
  ToolCall call;
  bool has_begun = false;  // Saved before it begins.
  std::optional<ToolResult> result;

  void fields(auto& visit) { visit(call, has_begun, result); }
};

// One reply of the model's, and what came of it.
struct Turn {
  std::string text;
  std::string reasoning;  // JSON that the provider wants back with the reply.
  std::vector<Action> actions;
  Strings told;  // By Mayfly, after the results.

  void fields(auto& visit) { visit(text, reasoning, actions, told); }
};

// Of the turns that are gone. It has no place for an objective or a rule.
struct Summary {
  Strings done;
  Strings learned;
  Strings open;
  std::string next;

  bool operator==(const Summary&) const = default;
  void fields(auto& visit) { visit(done, learned, open, next); }
};

// A later entry on the same subject replaces an earlier one.
struct Entry {
  std::string subject;
  std::string text;

  void fields(auto& visit) { visit(subject, text); }
};

struct Memory {
  Strings messages;          // From a person.
  std::string news;          // What Mayfly said at the last start, such as why work was rejected.
  std::vector<Entry> facts;  // What Mayfly saw for itself.
  std::vector<Entry> artifacts;
  Summary summary;
  std::vector<Turn> history;

  std::optional<uint64_t> room;  // For a request, in bytes, since the provider refused a larger.
  Strings asked_about;           // The limits of budgets.
  int64_t steps = 0;

  void add_fact(std::string subject, std::string_view text);
  void add_artifact(std::string subject, std::string_view text);

  // Gives `action` the result of not knowing what it did. It is never run again.
  void mark_unknown(Action& action, std::string_view why);

  // After a start: gives a result to each call that has none.
  void close_last_turn();

  // Adds to the end of the conversation.
  void tell(std::string text);

  void fields(auto& visit) {
    visit(messages, news, facts, artifacts, summary, history, room, asked_about, steps);
  }
};

// The first message of every request: all but the history. Of the facts and of the artifacts, it
// has the latest that fit in `list_room` bytes.
std::string preface_text(const Memory& memory, std::string_view notes, size_t list_room);
std::string summary_text(const Summary& summary);

// On one line.
std::string call_text(const ToolCall& call, size_t limit);

// As the model reads it.
std::string result_text(const ToolResult& result);

// The beginning and the end of `text`, around a line that says where all of it is.
std::string excerpt(std::string_view text, size_t limit, std::string_view stored_as);

// Where the character that holds this byte begins.
size_t character_start(std::string_view text, size_t offset);

}  // namespace mayfly::builtin
