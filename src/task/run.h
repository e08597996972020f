// Takes one admitted task from its spec to its verdict. The calling process is its supervisor.

#pragma once

#include "task/task.h"

namespace mayfly::task {

struct RunOptions {
  Console console;
  Progress progress = [](std::string_view) {};
  Progress announce = [](std::string_view) {};

  // Called once the task is in the store, before anything runs.
  std::function<void(const TaskRecord&)> on_created = [](const TaskRecord&) {};

  // One launched before admission saves the task a few milliseconds.
  std::optional<Result<sandbox::Workbench>> workbench;
};

// Whatever goes wrong once the task exists is its verdict, and not an error.
Result<TaskRecord> run(const Host& host, store::Store& store, const Proposal& proposal,
                       const workspace::Oid& start, RunOptions options);

// Runs it in a new process and session instead, and returns the record as it began. No store may
// be open: a connection does not survive a fork.
Result<TaskRecord> run_detached(const Host& host, const Proposal& proposal,
                                const workspace::Oid& start, const Console& console);

}  // namespace mayfly::task
