// A service that one phase adds to its session, to learn more of the program than its output.

#pragma once

#include "sandbox/sandbox.h"
#include "task/runner/event_loop.h"

namespace mayfly::task {

class SessionObserver : public Service {
 public:
  // Before the workbench is built.
  virtual Result<> configure(sandbox::SandboxConfig& /*sandbox_config*/,
                             os::Environment& /*variables*/) {
    return {};
  }

  // When it is built, and before the program starts.
  virtual Result<> on_constructed(const sandbox::Sandbox& /*workbench*/) { return {}; }

  // In the task's own workbench. True if it has answered `call`, or has moved it away.
  virtual bool on_check_request(PendingCall& /*call*/) { return false; }

  // When no process of the program is left, and before Mayfly itself touches its files.
  virtual void on_exited() {}

  // After that, when its layers are complete.
  virtual Result<> on_ended() { return {}; }
};

}  // namespace mayfly::task
