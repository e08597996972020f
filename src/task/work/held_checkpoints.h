// The checkpoints of a task that no supervisor has.

#pragma once

#include "task/admission/task_plan.h"
#include "task/work/stored_work.h"

namespace mayfly::task {

// "ID" or "ID@N".
struct CheckpointName {
  std::string handle;
  std::optional<int64_t> number;

  static Result<CheckpointName> parse(std::string_view text);
};

// The checkpoint of a held task as it stands, which is added if a crash or a full disk left none.
Result<Checkpoint> settle(store::Store& store, StoredWork& work, const Spec& spec);

// Copies the files of that checkpoint, so that the task's folders may change again.
Result<> seal(const StoredWork& work);

// Refuses one that does not exist or has no files.
Result<Checkpoint> find_checkpoint(store::Store& store, const TaskRecord& record, int64_t number);

// Gives `record` the notes and conversation of `from`, and returns its next checkpoint: a copy.
Checkpoint adopt(TaskRecord& record, const Checkpoint& from, std::string detail);

}  // namespace mayfly::task
