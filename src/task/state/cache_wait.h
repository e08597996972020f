// Waits for an entry of a cache that another task is still making.

#pragma once

#include "task/state/task.h"
#include "workspace/result_cache.h"

namespace mayfly::task {

// try_enter(), until it succeeds. Nothing if the task was stopped first.
Result<std::optional<os::Dir>> wait_for_entry(Task& task, const workspace::ResultCache& cache,
                                              const std::string& name, std::string_view what);

}  // namespace mayfly::task
