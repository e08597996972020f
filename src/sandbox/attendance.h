// What process 1 does for a running program, on the host's kernel or on gVisor's.

#pragma once

#include <optional>

#include "os/channel.h"
#include "sandbox/launch.h"

namespace mayfly::sandbox {

class Attendance {
 public:
  // Starts an usher. The descriptors are the Join's, without the line.
  using Joiner = std::function<void(const Program&, os::Channel line, std::vector<os::Fd>)>;

  Attendance(os::Channel& channel, const Launched& program, Joiner join)
      : channel_(channel), program_(program), join_(std::move(join)) {}

  // Reaps every process that has ended.
  Result<> reap();

  // Takes one request.
  Result<> obey();

  // Once the program has ended, or could not start.
  std::optional<os::ExitStatus> status() const { return status_; }

 private:
  os::Channel& channel_;
  const Launched& program_;
  Joiner join_;
  bool was_told_to_stop_ = false;
  std::optional<os::ExitStatus> status_ =
      program_.failure.ok() ? std::nullopt : std::optional(program_.failure);
};

void end_all_processes();

// Comes before that: a frozen process cannot end, and the supervisor thaws none while a Settle of
// its own lies unread.
void stop_listening(const os::Channel& channel);

}  // namespace mayfly::sandbox
