// Takes a task's checkpoints. A checkpoint exists once its row is in the database, which is written
// after its files.
//
// The checkpoint at a stop is the exception: nothing changes a stopped task's folders, so they
// themselves are its files, until a resume or a fork needs a copy. See held_checkpoints.h.

#pragma once

#include "model/record/checkpoint.h"
#include "store/file_history.h"
#include "task/state/control_service.h"
#include "task/state/workspace.h"

namespace mayfly::task {

// The next one, as things stand.
Checkpoint describe_checkpoint(const Spec& spec, const TaskRecord& record, CheckpointCause cause,
                               std::string detail = {});

class Checkpointer final : public Service {
 public:
  Checkpointer(const TaskContext& context, Recorder& recorder, Workspace& workspace,
               ControlService& control, EventLoop& loop)
      : context_(context),
        recorder_(recorder),
        workspace_(workspace),
        control_(control),
        loop_(loop) {}

  // For one that nobody waits on: a failure to save the files only becomes a note. A periodic one
  // is left out if nothing has changed.
  Result<> try_take(CheckpointCause cause, std::string detail = {});

  // A failure to save the files has the code "checkpoint.failed", and the task can go on.
  Result<Response> take_on_request(CheckpointCause cause);

  // Runs `read` while the workbench is frozen and the task's layers are up to date.
  Result<> while_frozen(const std::function<Result<>()>& read);

  Result<bool> on_request(const ControlRequest& request, PendingCall& call) override;

 private:
  Result<std::optional<Checkpoint>> take(CheckpointCause cause, std::string detail);
  Result<bool> save_files(int64_t number, CheckpointCause cause);
  Result<> set_frozen(bool frozen);
  Result<> sync_layers();

  const TaskContext& context_;
  Recorder& recorder_;
  Workspace& workspace_;
  ControlService& control_;
  EventLoop& loop_;
  std::optional<store::FileHistory> history_;  // Read when first needed.
};

Response response_for(const Checkpoint& checkpoint);

}  // namespace mayfly::task
