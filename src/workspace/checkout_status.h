// What the user has changed in the checkout and not committed.

#pragma once

#include "workspace/git/repository.h"

namespace mayfly::workspace {

// As `git status` lists them: an untracked directory is one path, with a slash at its end. No hook
// or filter runs, and the index is not written. Submodules' own files are not looked at, since they
// have filters of their own.
Result<Strings> uncommitted_paths(const Repository& repository);

// Whether that is a matter of milliseconds, to judge by the size of the index.
bool has_small_checkout(const Repository& repository);

}  // namespace mayfly::workspace
