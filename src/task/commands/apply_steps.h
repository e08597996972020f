// What `apply` merges: a task's work, and beneath it the work of earlier tasks and the uncommitted
// edits that it was built on, as far as the checkout's history lacks them.

#pragma once

#include <string>
#include <vector>

#include "store/store.h"
#include "workspace/apply/checkout_merge.h"

namespace mayfly::task {

struct ApplySteps {
  std::vector<workspace::MergeStep> steps;  // Oldest first. Empty if the history has them all.
  std::vector<TaskRecord> earlier_tasks;    // Each as of the round that was built on.
  size_t commits_left_out = 0;              // The user's own, from before the first step.
};

// The journals' entries of this type say what has been in a checkout.
Event applied_event(const workspace::Repository& checkout);

// `applied` is applied_event(checkout).
Result<workspace::Provenance> journaled_provenance(store::Store& store, const TaskRecord& task,
                                                   const Event& applied);

Result<ApplySteps> find_apply_steps(store::Store& store, const TaskRecord& record,
                                    const workspace::Repository& checkout, const Event& applied,
                                    workspace::Objects& objects);

}  // namespace mayfly::task
