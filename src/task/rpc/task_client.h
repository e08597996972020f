// Works a live task's workbench from outside it: what `create`, `exec` and `finish` do, for every
// front end. A call is placed at once and answered on a descriptor, so a caller may wait for many.
// Calls that come while the workbench is being prepared or replaced wait for it.

#pragma once

#include "task/admission/task_plan.h"
#include "task/rpc/requests.h"
#include "task/rpc/rpc.h"

namespace mayfly::task {

// With this among its flags, a spec has no command or agent, whatever its files say.
Flag driven_flag();

// A task's folder, which is all that the calls below need. They open no store.
class TaskClient {
 public:
  static Result<TaskClient> open(const Host& host, const std::string& id);

  // For the task's built-in agent, whose commands are not journaled as a person's.
  static Result<TaskClient> for_agent(const std::string& id, const os::Dir& folder);

  const std::string& id() const { return id_; }

  // Each returns the connection, for await_response. Once the task has ended the code is
  // "call.unanswered", which explain_silence() turns into the reason.

  // Answered when the workbench is ready.
  Result<os::Fd> await_ready() const;

  // Ends the workbench's processes, and has the work judged. Answered at once; the connection of
  // await_end() is closed when wait_for() has no more than a moment to wait.
  Result<os::Fd> finish() const;
  Result<os::Fd> await_end() const;

  // As if `mayfly task` had asked it inside.
  Result<os::Fd> call_as_guest(const GuestRequest& request) const;

  // `streams` are the command's input, output and errors. None may block.
  Result<os::Fd> exec(const ExecRequest& request, std::span<const int> streams) const;

 private:
  std::string id_;
  os::Dir folder_;
  bool is_agents_ = false;
};

// The answer to TaskClient::exec(). If the supervisor has died, the command may have had effects,
// so the error is Error::Kind::undecided.
Result<ExecResult> await_exec(const os::Fd& call);

// A command whose output is collected. Destroying it ends the command.
class CapturedCommand {
 public:
  // Without ExecRequest::max_output, it is default_max_output.
  static Result<CapturedCommand> start(const TaskClient& task, ExecRequest request,
                                       std::string_view input = {});
  static Result<CapturedCommand> start(const TaskClient& task, ExecRequest request,
                                       const os::Fd& input);

  // Readable when finish() will not wait.
  int fd() const { return call_.get(); }

  // The code "exec.lost" says that the workbench died under it, after it may have had effects.
  Result<ExecResult> finish();

 private:
  os::Fd call_;
  os::Fd output_;
  os::Fd errors_;
};

// As `exec --json` prints it.
std::string exec_json(const ExecResult& result);

}  // namespace mayfly::task
