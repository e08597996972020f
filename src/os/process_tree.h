// A process that is not this one's child, with its children.

#pragma once

#include <vector>

#include "os/clock.h"
#include "os/fd.h"

namespace mayfly::os {

class ProcessTree {
 public:
  // Of the process that listens at the other end of a Unix socket. Empty if it has ended.
  static Result<ProcessTree> of_peer(int connection);

  // The first process alone: its children die with it.
  void kill() const;

  // False if one is left at the deadline.
  bool await_end(Deadline deadline) const;

 private:
  std::vector<Fd> members_;  // Process descriptors, the parent's first.
};

}  // namespace mayfly::os
