// The first process of a task's pod. It waits for the errand, has a child supervise the task, keeps
// the claim up to date, and holds the parcel until it is collected.

#pragma once

#include "os/environment.h"

namespace mayfly::pod {

int keeper_main(os::Environment environment);

// Has the keeper halt the task, and returns once nothing of it runs.
int halt_main(os::Environment environment);

}  // namespace mayfly::pod
