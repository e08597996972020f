// One `exec` in the supervisor: its streams, its deadline and its caller. It never waits.

#pragma once

#include <array>

#include "model/tool_step.h"
#include "os/digest.h"
#include "task/rpc/exec_request.h"
#include "task/runner/relay.h"
#include "task/session/excerpt.h"
#include "task/state/task.h"

namespace mayfly::task {

class ExecCall {
 public:
  static constexpr size_t descriptor_count = 5;

  // `streams` are the caller's three.
  ExecCall(Task& task, int64_t number, ExecRequest request, PendingCall caller,
           std::vector<os::Fd> streams, sandbox::JoinedProgram program);

  int64_t number() const { return number_; }

  // Adds descriptor_count of them, for serve().
  void list(std::vector<pollfd>& watched) const;
  Result<> serve(std::span<const pollfd> watched);

  // The caller keeps the time, since none passes while the task is paused.
  Result<> pass_time(Duration time);
  std::optional<Duration> time_left() const { return time_left_; }

  // The command has ended, or could not start, and the caller has all that it printed.
  bool has_outcome() const;
  const Result<ExecResult>& outcome() const { return outcome_; }

  // The process that ran it was killed, alone or with the workbench.
  bool is_unheard() const { return is_unheard_; }

  // At most once, and before answer().
  ToolStep take_step();

  // Afterwards, what the command left running may print on, to the log alone.
  void answer(Result<ExecResult> outcome);
  bool is_answered() const { return is_answered_; }
  bool is_silent() const { return printed_[0].relay.is_done() && printed_[1].relay.is_done(); }

 private:
  struct Printed {
    Excerpt excerpt;
    Relay relay{-1, -1};
    os::Hasher digest{os::HashKind::sha256};
    uint64_t size_at_exit = 0;
    bool is_complete = false;
  };

  Result<> take_news();
  void take_call();
  Result<bool> take_output(Printed& printed);
  void end_command();
  void note_exit(int code);
  Result<> complete_output();

  Task& task_;
  int64_t number_;
  ExecRequest request_;
  PendingCall caller_;
  std::vector<os::Fd> callers_streams_;
  std::optional<sandbox::JoinedProgram> program_;  // Until it has ended.
  sandbox::Streams streams_;
  Relay input_{-1, -1};
  os::Hasher input_digest_{os::HashKind::sha256};
  std::array<Printed, 2> printed_;
  Result<ExecResult> outcome_{ExecResult()};

  os::Clock::time_point started_ = os::Clock::now();
  std::optional<Duration> time_left_;
  bool is_ending_ = false;
  bool is_unheard_ = false;
  bool is_answered_ = false;
};

}  // namespace mayfly::task
