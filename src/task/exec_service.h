// The supervisor's side of driving.h, for as long as the task's own workbench is up.

#pragma once

#include <list>

#include "task/desk.h"
#include "task/exec_call.h"
#include "task/loop_watch.h"

namespace mayfly::task {

bool is_driving_call(const Strings& words);

// At any time. A call that is too early is kept for the workbench.
Result<> take_driving_call(Task& task, Strings words, Caller caller);

class ExecService {
 public:
  // `program` is the workbench's own, whose environment and folder the commands get.
  ExecService(Task& task, sandbox::Workbench& workbench, Desk& desk, sandbox::Program program);
  ExecService(const ExecService&) = delete;
  ~ExecService() { task_.take_driving_call = nullptr; }

  // Adds what has to be served while the workbench is up.
  void attend(Supervision& supervision);

  // Once it has ended.
  Result<> close(const Result<Ending>& ending);

 private:
  bool has_own_program() const { return !program_.arguments.empty(); }
  bool is_busy() const;

  Result<> take(Strings words, Caller caller);
  Result<> take_finish(Caller& caller);
  Result<> take_exec(const Strings& words, Caller& caller);
  Result<> admit_command(const ExecRequest& request, bool is_the_agents);
  Result<> serve(std::span<const pollfd> watched);
  Result<> conclude_calls();
  Result<> conclude(ExecCall& call, Result<ExecResult> outcome);
  Result<std::optional<Duration>> review(Duration elapsed);

  Task& task_;
  sandbox::Workbench& workbench_;
  Desk& desk_;
  sandbox::Program program_;
  LoopWatch loops_;
  std::list<ExecCall> calls_;
  Duration elapsed_{};
  Duration idle_{};
};

}  // namespace mayfly::task
