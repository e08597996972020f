// Holds the calls of task_client.h until the task's own workbench is up, and its ExecService takes
// them.

#pragma once

#include "task/runner/event_loop.h"
#include "task/runner/stop_controller.h"
#include "task/state/recorder.h"

namespace mayfly::task {

class ExecQueue final : public Service {
 public:
  using Entry = std::pair<ControlRequest, PendingCall>;

  ExecQueue(const Recorder& recorder, const StopController& stop)
      : recorder_(recorder), stop_(stop) {}

  void set_workbench_up(bool is_up) { is_workbench_up_ = is_up; }
  std::vector<Entry> take_all() { return std::exchange(waiting_, {}); }

  // As control_request::Finish, but for the supervisor itself. It does nothing without a workbench.
  void request_finish();

  // From when the workbench is told to finish until its workload has seen that.
  bool is_finishing() const { return is_finishing_; }
  void set_finishing(bool is_finishing) { is_finishing_ = is_finishing; }

  // Once the record has its verdict.
  void close();

  Failure no_workbench() const;

  Result<> update() override;
  Result<bool> on_request(const ControlRequest& request, PendingCall& call) override;

 private:
  bool is_too_late() const;

  const Recorder& recorder_;
  const StopController& stop_;
  std::vector<Entry> waiting_;
  std::vector<PendingCall> awaiting_end_;
  bool is_workbench_up_ = false;
  bool is_finishing_ = false;
};

Failure too_many_calls();

}  // namespace mayfly::task
