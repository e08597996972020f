#include "sandbox/attendance.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "sandbox/protocol.h"

namespace mayfly::sandbox {

Result<std::optional<os::ExitStatus>> reap(os::Channel& channel, const Launched& program,
                                           bool was_told_to_stop) {
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
    if (pid != program.pid) continue;
    if (!WIFSTOPPED(status)) return std::optional(os::ExitStatus::from_wait_status(status));
    // Nothing may run on while the supervisor, which keeps the limits, is suspended with it.
    if (program.terminal && !was_told_to_stop && WSTOPSIG(status) != SIGTTIN &&
        WSTOPSIG(status) != SIGTTOU) {
      ::kill(-1, SIGSTOP);
      TRY(channel.send<Reply>(Suspended{}));
    }
  }
  return std::optional<os::ExitStatus>();
}

Result<> obey(os::Channel& channel, bool& was_told_to_stop) {
  const Request request = TRY(channel.receive<Request>());  // This closes Settle's descriptor.
  const auto* signal = std::get_if<Signal>(&request);
  if (signal == nullptr) return {};
  if (signal->is_from_terminal) {
    if (const pid_t job = ::tcgetpgrp(0); job > 1) ::kill(-job, signal->number);
    return {};
  }
  if (signal->number == SIGSTOP || signal->number == SIGCONT)
    was_told_to_stop = signal->number == SIGSTOP;
  ::kill(-1, signal->number);
  return {};
}

// The kernel would do this when init exits, but only together with the slow part: the unmounting.
void end_all_processes() {
  ::kill(-1, SIGKILL);
  while (os::retry([] { return ::waitpid(-1, nullptr, __WALL); }) > 0) {
  }
}

}  // namespace mayfly::sandbox
