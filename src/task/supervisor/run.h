// Takes one admitted task from its spec to its verdict. The calling process is its supervisor.

#pragma once

#include "task/phases/executor.h"

namespace mayfly::task {

struct RunOptions {
  Console console;
  Progress progress = [](std::string_view) {};
  Progress announce = [](std::string_view) {};

  // Called once the task is in the store, before anything runs.
  std::function<void(const TaskRecord&)> on_created = [](const TaskRecord&) {};

  // A sandbox that is prelaunched before admission saves the task a few milliseconds.
  std::unique_ptr<SandboxPool> sandboxes = std::make_unique<SandboxPool>();

  // For a task that takes over from another. It is called just before the task is supervised.
  std::function<Handover(Task&)> inherit = [](Task&) { return Handover(); };

  std::optional<Sibling> attempt;
  std::string id;  // In a pod: the one that the task has for its user.
};

// Whatever goes wrong once the task exists is its verdict, and not an error.
Result<TaskRecord> run(const Host& host, store::Store& store, const TaskPlan& plan,
                       const workspace::Oid& start, RunOptions options);

// The rest of run(), for a task that is live in the store and whose folder is locked.
Result<TaskRecord> supervise_task(Task& task, Executor& executor, const RunOptions& options,
                                  Handover handover = {});

}  // namespace mayfly::task
