#include "model/event.h"

#include <fmt/core.h>

#include "model/json.h"
#include "os/digest.h"

namespace mayfly {

JournalEntry chain(const JournalEntry& previous, const std::string& task, const Event& event,
                   std::string time) {
  JournalEntry entry{.sequence = previous.sequence + 1,
                     .time = std::move(time),
                     .type = event.type,
                     .data = event_data_json(event),
                     .previous_hash = previous.hash};
  entry.hash = os::sha256(fmt::format("{}\n{}\n{}\n{}\n{}\n{}", entry.previous_hash, task,
                                      entry.sequence, entry.time, entry.type, entry.data));
  return entry;
}

}  // namespace mayfly
