// Digests that change when files of the host do, for the keys of caches. They go by each file's
// status, and read no content.

#pragma once

#include "task/state/task.h"

namespace mayfly::task {

// Of all in the task's mounts, inputs and carried paths. It is worked out once.
const GrantsStamp& stamp_of_grants(Task& task);

// Of the programs on the task's PATH, and the places where their packages are installed.
std::string stamp_of_toolchains(const agents::Toolchains& toolchains);

}  // namespace mayfly::task
