// An index with which `git status` in a workbench looks only at what the task has touched. It says
// that every file is as checked out, and that no folder has an untracked one. Git believes that for
// whatever its core.fsmonitor hook does not name, and the hook names all of the upper layer.

#pragma once

#include "os/dir.h"
#include "workspace/git/repository.h"

namespace mayfly::workspace {

// With fewer, git is done before a hook has started.
inline constexpr size_t min_files_for_fsmonitor = 5000;

// A git that keeps such an index so, when it changes it.
Git with_fsmonitor(const Git& git);

// `git` works on `layer`, which is checked out. Returns false if it has too few files.
Result<bool> make_fsmonitor_index(const Git& git, const os::Dir& layer,
                                  const Repository& repository);

// The hidden first argument that makes the executable that hook. The next are the repository's
// root, where its upper layer is shown, and the base's commit; then come git's own.
inline constexpr std::string_view change_hook_argument = "__changes";

int change_hook_main(const Strings& arguments, const os::Environment& environment);

}  // namespace mayfly::workspace
