// Evidence that a repository is the one in which a task began, and not another at the same path.
// Neither a path nor a root commit will do: a repository can be moved, and its only commit amended.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/git/objects.h"

namespace mayfly::workspace {

// "DIRECTORY-ORIGIN": digests of the git directory's inode and of the origin's URL, if there is
// one. It runs no git, and writes nothing to the repository.
std::string repository_id(const Repository& repository);

// This holds across a rename, and any change to the history.
bool has_same_directory(const Repository& repository, std::string_view id);

// As a fresh clone has, even if it is too shallow to share a commit.
bool has_same_origin(const Repository& repository, std::string_view id);

// Whether it has `commit`, or one of the ancestors of it that `objects` can read.
bool shares_history(const Repository& repository, Objects& objects, const Oid& commit);

// For when there is no id. Whether the repository has been in its place since `time`, in Unix
// milliseconds, and has a commit with the author and date of `commit`, as an amended one has.
bool has_amended_since(const Repository& repository, Objects& objects, const Oid& commit,
                       int64_t time);

}  // namespace mayfly::workspace
