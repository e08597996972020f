// A task's time in a pod, from the user's machine: its Job is made, followed, collected from and
// removed. Each of these is on record, so that a later supervisor goes on where one has died.

#pragma once

#include "task/task.h"

namespace mayfly::task {

// Before a task is stored. Refuses unless the cluster answers, lets the user in and is not halted.
// A task that is resumed stays where it was.
Result<> find_cluster(Task& task);

// Returns the verdict if that is settled there, which an acceptance never is.
Result<std::optional<Verdict>> run_in_pod(Task& task, const Console& console);

// As inspect(), for what came back. A gate passes only if it passed both there and here.
Result<> inspect_returned(Task& task);

// What came back from the last pod. A resume only judges a result again, and otherwise has a pod go
// on.
enum class Remains { nothing, memory, result };
Result<Remains> remains_of_pod(const os::Dir& folder);

}  // namespace mayfly::task
