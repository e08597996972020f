// The supervisor's side of task_client.h, for as long as the task's own workbench is up.

#pragma once

#include <list>

#include "task/session/exec_call.h"
#include "task/session/guest_api.h"
#include "task/session/loop_monitor.h"

namespace mayfly::task {

class ExecService final : public Service {
 public:
  // `program` is the workbench's own, whose environment and folder the commands get.
  ExecService(Task& task, sandbox::Sandbox& workbench, GuestApi& guest_api,
              sandbox::Program program, const Stopwatch& stopwatch);
  ~ExecService() override { task_.exec_queue.set_workbench_up(false); }

  Result<> update() override;
  os::Deadline next_update() const override;
  void watch(std::vector<pollfd>& watched) override;
  Result<> on_ready(std::span<const pollfd> watched) override;

  // Once it has ended.
  Result<> close(const Result<RunResult>& ending);

 private:
  bool has_own_program() const { return !program_.arguments.empty(); }
  bool is_busy() const;

  Result<> take(ControlRequest request, PendingCall caller);
  Result<> take_finish(PendingCall& caller);
  Result<> take_exec(control_request::Exec exec, PendingCall& caller);
  Result<> admit_command(const ExecRequest& request, bool is_the_agents);
  Result<> conclude_calls();
  Result<> conclude(ExecCall& call, Result<ExecResult> outcome);

  Task& task_;
  sandbox::Sandbox& workbench_;
  GuestApi& guest_api_;
  const Stopwatch& stopwatch_;
  sandbox::Program program_;
  LoopMonitor loops_;
  std::list<ExecCall> calls_;
  Duration elapsed_ = stopwatch_.elapsed();  // At the last update.
  Duration idle_{};
};

}  // namespace mayfly::task
