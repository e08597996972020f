// Whether a task's journal, record and spec are as Mayfly wrote them.

#pragma once

#include <functional>

#include "model/record/task_record.h"
#include "store/audit_fault.h"
#include "store/seal.h"

namespace mayfly::store {

struct Audit {
  TaskRecord record;  // As it was at the same instant as the journal.
  std::string spec_sha256;
  int64_t first = 1;  // The entries before this one have expired.
  int64_t last = 0;
  std::string head;
  std::optional<AuditFault> fault;  // The first.
};

using EntryVisitor = std::function<void(const JournalEntry&)>;

// Call it within a transaction. It holds one entry at a time, and shows each to `visit`.
Result<Audit> audit(Database& database, const std::optional<UserKey>& key, const std::string& id,
                    const EntryVisitor& visit = {});

}  // namespace mayfly::store
