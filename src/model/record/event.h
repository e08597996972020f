// The journal's entries.
//
// Each entry's hash is the SHA-256, in hexadecimal, of these six lines without a final line feed:
// the previous entry's hash (64 zeros for the first), the task's id, the sequence number (from 1),
// the time, the type, and the data as compact JSON with sorted keys.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>

#include "model/event_type.h"
#include "os/text.h"

namespace mayfly {

struct Event {
  using Value = std::variant<std::string, int64_t, bool, Strings>;

  EventType type = EventType::unknown;
  std::map<std::string, Value> data;

  // Empty, or zero, if it has none of that name and kind.
  std::string text(const std::string& name) const;
  int64_t number(const std::string& name) const;
};

struct JournalEntry {
  int64_t sequence = 0;
  std::string time;
  std::string type;  // By name, so that an entry of an unknown type is still audited and shown.
  std::string data;  // JSON.
  std::string previous_hash = std::string(64, '0');
  std::string hash = previous_hash;

  bool is(EventType wanted) const { return type == to_name(wanted); }

  void fields(auto& visit) { visit(sequence, time, type, data, previous_hash, hash); }
};

// The entry that follows `previous`. A default JournalEntry stands before the first.
JournalEntry chain(const JournalEntry& previous, const std::string& task, const Event& event,
                   std::string time);

// What `entry.hash` has to be.
std::string hash_of(const JournalEntry& entry, const std::string& task);

// Without whatever in its data is no Event::Value.
Event event_of(const JournalEntry& entry);

// Whether a command of the user's caused it, and not the task.
bool is_user_action(const Event& event);

// With `uid`, and with `login_uid` if the user logged in as another, as under sudo.
Event by_this_user(Event event);

}  // namespace mayfly
