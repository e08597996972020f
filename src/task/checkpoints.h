// Takes a task's checkpoints. A checkpoint exists once its row is in the database, which is written
// after its files.
//
// The checkpoint at a stop is the exception: nothing changes a stopped task's folders, so they
// themselves are its files, until a resume or a fork needs a copy. See held_task.h.

#pragma once

#include "model/checkpoint.h"
#include "task/counter.h"
#include "task/task.h"

namespace mayfly::task {

// The next one, as things stand.
Checkpoint describe_checkpoint(const Spec& spec, const TaskRecord& record, CheckpointCause cause,
                               std::string detail = {});

// Of a live task. A periodic one is left out if nothing has changed. A failure to save the files
// has the code "checkpoint.failed", and the task can go on.
Result<std::optional<Checkpoint>> take_checkpoint(Task& task, CheckpointCause cause,
                                                  std::string detail = {});

// For one that nobody waits on: a failure to save the files only becomes a note.
Result<> try_checkpoint(Task& task, CheckpointCause cause, std::string detail = {});

Result<Response> checkpoint_on_request(Task& task, CheckpointCause cause);
Response response_for(const Checkpoint& checkpoint);

}  // namespace mayfly::task
