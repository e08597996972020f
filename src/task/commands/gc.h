// The only operations that destroy a task's work.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/store.h"

namespace mayfly::task {

// Removes an ended task's files, record and journal. Its branch is the user's, and stays. The
// record may be damaged.
Result<TaskRecord> remove(store::Store& store, const std::string& id);

struct GcResult {
  Strings expired;  // The tasks of which something was removed. Their records stay.
  std::map<RetentionKind, Strings> kinds;  // The same, by what it was.
  int leftovers = 0;
  int layers = 0;
  Strings recovered;  // The tasks that the database had lost.
  std::vector<Error>
      troubles;  // Each of one task, which did not keep the others from being tidied.
};

// Discards what is past its retention, what crashes left behind, and the cached bases
// that no task holds and none has used for `idle`. Live tasks are not disturbed.
Result<GcResult> collect_garbage(store::Store& store, Duration idle);

}  // namespace mayfly::task
