// Goes on with a held task, under the spec that it began with.

#pragma once

#include "task/held_task.h"
#include "task/run.h"

namespace mayfly::task {

struct Resumption {
  CheckpointName from;
  std::vector<Flag> budgets;  // New totals.
  std::string message;        // For the agent.
  bool accepts_drift = false;
  bool regrants = false;  // Undoes `revoke`.

  // No person asks: a pod goes on for one that was lost. A stop or a pause then still stands.
  bool keeps_orders = false;

  // Not zero if no person asks, but a server's client after its work was rejected so many times.
  // A person's stop or pause then still stands.
  int64_t retry = 0;
};

// As run(). A refusal leaves the task as it was.
Result<TaskRecord> resume(const Host& caller, store::Store& store, const Resumption& request,
                          RunOptions options);

}  // namespace mayfly::task
