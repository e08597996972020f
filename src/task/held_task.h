// The checkpoints of a task that no supervisor has, and the forks that are made from them.

#pragma once

#include "task/admission.h"
#include "task/counter.h"
#include "task/stored_work.h"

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

// Oldest first.
Result<std::vector<Checkpoint>> list_checkpoints(const Host& host, store::Store& store,
                                                 const std::string& handle);

// Of a live task, a new one; of a held one, its last.
Result<Checkpoint> checkpoint_now(const Host& host, store::Store& store, const std::string& handle);

// A new held task. It runs nothing, and copies no file until it is resumed or looked at.
Result<TaskRecord> fork(const Host& host, store::Store& store, const CheckpointName& from,
                        const std::string& name);

}  // namespace mayfly::task
