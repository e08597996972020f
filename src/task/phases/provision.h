// The first step of every task.

#pragma once

#include "task/state/task.h"
#include "workspace/git/tree_merge.h"

namespace mayfly::task {

struct Provisioned {
  bool has_repository_moved = false;  // Since the task began.
};

// Makes the task's folders and finds or builds its base, from the commit in its record.
Result<Provisioned> provision(Task& task);

// Writes the merge of `commits`, whose `ours` is the base, as if the task had committed it.
Result<> add_merged_files(Task& task, const workspace::MergeSides& commits);

// For a task on this machine: adds what it brings along from the user's checkout.
Result<> add_checkout_files(Task& task);

}  // namespace mayfly::task
