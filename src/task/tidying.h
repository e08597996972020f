// The only operations that destroy a task's work.

#pragma once

#include <string>

#include "store/store.h"

namespace mayfly::task {

// Removes an ended task's files, record and journal. Its branch is the user's, and stays.
Result<TaskRecord> remove(store::Store& store, const std::string& handle);

struct Tidied {
  Strings expired;  // The tasks whose files were discarded. Their records stay.
  int leftovers = 0;
  int layers = 0;
};

// Discards the files of tasks past their retention, what crashes left behind, and the cached bases
// that no task holds and none has used for `idle`. Live tasks are not disturbed.
Result<Tidied> collect_garbage(store::Store& store, Duration idle);

}  // namespace mayfly::task
