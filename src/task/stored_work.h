// The captured work of a task that has ended, opened again from the store.

#pragma once

#include <memory>
#include <optional>

#include "store/store.h"
#include "task/host.h"
#include "workspace/base.h"

namespace mayfly::task {

struct StoredWork {
  TaskRecord record;
  os::Dir folder;  // Locked.
  workspace::Repository repository;
  std::optional<Error> repository_lost;  // Held work can be read without it, but not delivered.
  std::optional<workspace::Base> base;   // Only while the work is held.
  std::optional<workspace::Objects> objects;

  // Refuses a live task. Captures the work first if the supervisor never did.
  static Result<std::unique_ptr<StoredWork>> open(const Host& host, store::Store& store,
                                                  const std::string& handle);
};

Failure still_live(const TaskRecord& record);

// The task's repository, where it was when the task started.
Result<workspace::Repository> repository_of(const Host& host, store::Store& store,
                                            const TaskRecord& record);

}  // namespace mayfly::task
