// The supervisor's side of `approve` and `deny`.

#pragma once

#include "task/state/approvals.h"

namespace mayfly::task {

class DecisionService final : public Service {
 public:
  DecisionService(const TaskContext& context, Recorder& recorder, const StopController& stop,
                  Approvals& approvals, Checkpointer& checkpoints)
      : context_(context),
        recorder_(recorder),
        stop_(stop),
        approvals_(approvals),
        checkpoints_(checkpoints) {}

  Result<bool> on_request(const ControlRequest& request, PendingCall& call) override;

 private:
  Result<> decide(const control_request::Decide& request);

  const TaskContext& context_;
  Recorder& recorder_;
  const StopController& stop_;
  Approvals& approvals_;
  Checkpointer& checkpoints_;
};

// A proposal outlasts its task, so these are for whoever holds the task's lock.
Result<> apply_to_proposal(store::Store& store, TaskRecord& record, const Spec& spec,
                           const control_request::Decide& request);
Result<> apply_to_proposal(store::Store& store, TaskRecord& record, const Spec& spec,
                           const control_request::ProposalEnded& request);

Failure no_such_request(const std::string& id);
Failure not_waiting(store::Store& store, const std::string& task, const std::string& id);

}  // namespace mayfly::task
