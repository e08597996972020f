// Derives a task's outcome from its whole journal, so that the record can be checked against it.

#pragma once

#include <map>

#include "model/record/event.h"
#include "model/record/task_record.h"
#include "store/audit_fault.h"

namespace mayfly::store {

class JournalReplay {
 public:
  void read(const JournalEntry& entry);

  // The first thing that the record or the spec claims and the journal does not bear out.
  std::optional<AuditFault> find_mismatch(const TaskRecord& record,
                                          const std::string& spec_sha256) const;

 private:
  struct JournaledValue {
    std::string value;
    std::optional<int64_t> position;
  };

  JournaledValue spec_sha256_;
  JournaledValue state_;  // Empty while it is live.
  JournaledValue base_;
  JournaledValue commit_;
  JournaledValue branch_;

  // Of the latest capture, by name. There are no more than the spec has.
  std::map<std::string, JournaledValue> gates_;
  std::map<std::string, JournaledValue> checks_;
  std::vector<JournaledValue> reviews_;  // In order.
};

}  // namespace mayfly::store
