// Isolates a drill from the machine, even if Mayfly's own protections fail. It permanently changes
// the calling process, which must be single-threaded.

#pragma once

#include <sys/types.h>

#include <set>

#include "os/signals.h"

namespace mayfly::drill {

class ProcessIsolation {
 public:
  static Result<ProcessIsolation> enter();

  // False if the machine grants no network namespace, and the servers are on its own loopback.
  bool has_own_network() const { return has_own_network_; }

  // Those that ask a program to end. They wait here, so that the drill can tidy up first.
  const os::Signals& signals() const { return signals_; }

  // Waits for all that an ended child left running. Kills what stays, and says how many that were.
  size_t reap_orphans() const;

 private:
  explicit ProcessIsolation(os::Signals signals) : signals_(std::move(signals)) {}

  os::Signals signals_;
  std::set<pid_t> inherited_;  // Children from before exec, such as a shell's `>(tee log)`.
  bool has_own_network_ = false;
};

}  // namespace mayfly::drill
