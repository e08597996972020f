// Starts the task's program. Runs in init, which is confined by then.
//
// The streams are made here and passed out, never in: no descriptor of the user's enters a
// workbench, and the task owns its streams, so that /dev/stdout opens.

#pragma once

#include <vector>

#include "os/process.h"
#include "sandbox/blueprint.h"

namespace mayfly::sandbox {

struct Launched {
  pid_t pid = -1;
  os::ExitStatus failure;       // Without a pid: what a shell would have exited with.
  std::vector<os::Fd> streams;  // The supervisor's ends.
  os::Fd terminal;              // The program's side, kept so that it does not hang up early.
};

// `cgroup` is from Cgroup::open_entrances().
Result<Launched> launch(const Program& program, const std::vector<os::Fd>& cgroup);

}  // namespace mayfly::sandbox
