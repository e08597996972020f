#include "task/kubernetes/log_echo.h"

#include <unistd.h>

#include <climits>

#include "store/layout.h"

namespace mayfly::task {

Result<LogEcho> LogEcho::open(const os::Dir& folder, int output) {
  LogEcho echo;
  echo.log_ = TRY(folder.open_file(store::layout::log));
  echo.output_ = output;
  echo.filter_ = os::TerminalFilter(os::TerminalFilter::destination_of(output));
  TRY(checked(::lseek(echo.log_.get(), 0, SEEK_END), "read the task's log"));
  return echo;
}

// A pipe that is ready takes PIPE_BUF bytes.
pollfd LogEcho::awaited() {
  if (unwritten_.empty() && output_ >= 0) {
    unwritten_.resize(PIPE_BUF);
    unwritten_.resize(os::read_some(log_.get(), unwritten_, "the log").value_or(0U).value_or(0));
  }
  return {.fd = unwritten_.empty() ? -1 : output_, .events = POLLOUT};
}

void LogEcho::step() {
  const std::string bytes = filter_.pass(std::exchange(unwritten_, {}));
  if (!os::write_all(output_, bytes, "the task's output")) output_ = -1;
}

void LogEcho::finish() {
  while (awaited().fd >= 0) step();
}

}  // namespace mayfly::task
