// Makes objects and branches survive a power cut. Git syncs the content of some of the files that
// it writes, and never the directories that name them. Each path here that is absent is passed
// over: git may have packed it meanwhile, and it syncs its packs.

#pragma once

#include <string>
#include <vector>

#include "workspace/git/objects.h"

namespace mayfly::workspace {

// The objects that a pack index of version 2 lists, in order.
Result<std::vector<Oid>> objects_in_index(const os::Dir& folder, const std::string& index,
                                          os::HashKind hash);

Result<> sync_loose_objects(const Repository& repository, const std::vector<Oid>& names);
Result<> sync_pack_directory(const Repository& repository);

// By default git does not sync the loose objects of `git commit`, so a task's base may be in memory
// only. This syncs up to 1,000 that are young enough for that.
Result<> sync_recent_objects(const Repository& repository);

Result<> sync_branch(const Repository& repository, const std::string& branch);

// Removes the branch's lock file if it is older than the last boot. Returns whether it did.
bool remove_stale_lock(const Repository& repository, const std::string& branch);

// Moves `stem`.pack and `stem`.idx from `folder` in among a task's own objects, in place of the
// loose copies of `names`, and syncs them all. So the cost does not grow with their number.
Result<> adopt_pack(Objects& objects, const os::Dir& folder, const std::string& stem,
                    const std::vector<Oid>& names);

}  // namespace mayfly::workspace
