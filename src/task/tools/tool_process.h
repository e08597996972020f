// A tool's program, inside a runner. Everything here blocks, but only while the runner's owner
// lives: once it has gone, every descendant is ended and the runner exits.

#pragma once

#include "os/process.h"
#include "task/rpc/tool_job.h"

namespace mayfly::task {

inline constexpr int runner_socket = 3;

// A runner has one at a time. Destroying it ends all that it started.
class ToolProcess {
 public:
  enum class News { output, ended, deadline };

  ToolProcess() = default;
  ToolProcess(const ToolProcess&) = delete;
  ToolProcess& operator=(const ToolProcess&) = delete;
  ~ToolProcess();

  // Once. Only a server has an input.
  Result<> start(const ToolJob& job, os::Environment environment);

  // It is written while await() waits.
  void send(std::string_view bytes) { unsent_ += bytes; }

  // Appends what it prints to `output`. `ended` comes after all of that.
  News await(os::Deadline deadline, std::string& output);

  // Closes its input, and gives it a moment to end by itself.
  void let_finish();

  bool has_ended() const;
  os::ExitStatus status() const { return status_.value_or(os::ExitStatus()); }

  // The beginning of its standard error.
  const std::string& errors() const { return errors_; }

 private:
  os::Child child_;
  os::Fd input_;
  os::Fd output_;
  os::Fd error_stream_;
  std::string unsent_;
  std::string errors_;
  std::optional<os::ExitStatus> status_;
};

// For a failure of ToolProcess::start.
ToolOutcome unstarted(const Error& error);

void rest_for(Duration time);
void end_descendants();

}  // namespace mayfly::task
