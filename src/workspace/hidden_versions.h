// Finds the versions of hidden files that history holds under names which are not hidden.
//
// Git records no renames, so versions are linked by what commits did to them: an edit, the same
// content under another name, similar content, or a file that goes as another comes. In doubt there
// is a link. A wrong one costs a task some history, and a missed one shows it a hidden file.

#pragma once

#include <set>
#include <vector>

#include "workspace/git/trees.h"

namespace mayfly::workspace {

// The blobs that `commits` hold under visible names, and that are versions of files which `hide`
// matches there or in `tree`. None is among the files of `tree` that `hide` leaves visible. Only
// the differences between a commit and those of its parents that are in `commits` are looked at.
Result<std::set<Oid>> hidden_versions(Objects& objects, const Strings& hide, const Oid& tree,
                                      const std::vector<Oid>& commits);

// The paths in the commit `start` of the files that have moved to hidden paths in HEAD.
Result<Strings> paths_hidden_later(const Repository& repository, Objects& objects,
                                   const Strings& hide, const Oid& start);

}  // namespace mayfly::workspace
