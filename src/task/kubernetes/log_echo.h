// Copies what is added to a task's log to the user, no faster than they read, and never waiting.

#pragma once

#include <poll.h>

#include "os/dir.h"
#include "os/terminal_filter.h"

namespace mayfly::task {

class LogEcho {
 public:
  // `output` is -1 for no echo.
  static Result<LogEcho> open(const os::Dir& folder, int output);

  pollfd awaited();

  // When awaited() is ready.
  void step();

  // This one waits.
  void finish();

 private:
  os::Fd log_;
  int output_ = -1;
  os::TerminalFilter filter_;
  std::string unwritten_;
};

}  // namespace mayfly::task
