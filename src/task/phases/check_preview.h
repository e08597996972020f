// Answers `mayfly task check`: the gates and the checks on the work so far, while the task's
// command runs on. The task's record does not change.

#pragma once

#include "task/phases/baseline.h"
#include "task/session/session_observer.h"

namespace mayfly::task {

class CheckPreview final : public SessionObserver {
 public:
  CheckPreview(Task& task, Baseline& baseline) : task_(task), baseline_(baseline) {}

  bool on_check_request(PendingCall& call) override;
  Result<> on_ended() override;
  Result<> update() override;
  os::Deadline next_update() const override;
  void watch(std::vector<pollfd>& watched) override;

 private:
  Result<Response> judge_work();

  Task& task_;
  Baseline& baseline_;
  std::optional<PendingCall> caller_;
  std::optional<BackgroundJob> job_;
};

}  // namespace mayfly::task
