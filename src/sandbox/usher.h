// Runs one more program in a workbench that is already at work. Process 1 forks an usher for it and
// so never waits on anything that the task could hold up. The usher has the task's limits, leads a
// session of its own, and talks to the supervisor on a line of its own:
//
//   Started (with the streams), Exited      or an Error
//
// When the supervisor closes its side, the usher ends the program's process group.

#pragma once

#include <functional>

#include "os/channel.h"
#include "sandbox/blueprint.h"

namespace mayfly::sandbox {

// With `streams`, they are the program's, and their maker has said Started. `prepare` runs in the
// usher, and returns false with errno set.
void start_usher(const Program& program, os::Channel line, std::vector<os::Fd> streams,
                 const std::function<bool()>& prepare);

}  // namespace mayfly::sandbox
