// What a whole journal says of its task's outcome, to hold the record against.

#pragma once

#include <map>

#include "store/audit.h"

namespace mayfly::store {

class Story {
 public:
  void read(const JournalEntry& entry);

  // The first thing that the record or the spec claims and the journal does not bear out.
  std::optional<AuditFault> against(const TaskRecord& record, const std::string& spec_sha256) const;

 private:
  struct Fact {
    std::string value;
    std::optional<int64_t> position;
  };

  Fact spec_sha256_;
  Fact state_;  // Empty while it is live.
  Fact base_;
  Fact commit_;
  Fact branch_;

  // Of the latest capture, by name. There are no more than the spec has.
  std::map<std::string, Fact> gates_;
  std::map<std::string, Fact> checks_;
};

}  // namespace mayfly::store
