// What a task's name means to a command that can cost work. Names such as "fix" recur from one
// repository to the next, so a slip of the directory must not reach another repository's task.

#pragma once

#include <string>

#include "store/store.h"
#include "task/admission/host.h"

namespace mayfly::task {

enum class NameScope {
  repository,         // The current one, in any of its worktrees.
  repository_if_any,  // The same; but outside every repository, a name that only one of them has.
};

// The task's id. An id, or the beginning of one, works anywhere.
Result<std::string> resolve_task(const Host& host, store::Store& store, const std::string& handle,
                                 NameScope scope = NameScope::repository);

}  // namespace mayfly::task
