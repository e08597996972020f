// Moves one of the user's branches on to checked work, together with any checkout of it.

#pragma once

#include "store/store.h"
#include "task/admission/host.h"
#include "workspace/git/repository.h"

namespace mayfly::task {

// `landing` is an accepted task whose base was the tip of `branch`, and `commit` has the tree of
// its commit. False if the branch has moved since. If this is cut short, doing it again finishes
// it.
Result<bool> fast_forward(const Host& host, store::Store& store,
                          const workspace::Repository& repository, const std::string& branch,
                          const TaskRecord& landing, const workspace::Oid& commit);

}  // namespace mayfly::task
