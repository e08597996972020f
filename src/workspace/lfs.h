// Git LFS, by its pointer format and its local store alone. The git-lfs program would download
// what is missing, and would write a task's files into the user's store before they are accepted.
//
// Until delivery, a task's LFS objects lie in its own objects/lfs/ under their digests, beside a
// list for each captured commit of those that it brings.

#pragma once

#include <set>

#include "workspace/git/objects.h"
#include "workspace/missing_content.h"

namespace mayfly::workspace {

struct LfsPointer {
  static constexpr size_t max_size = 1024;

  std::string digest;
  uint64_t size = 0;
  bool is_extended = false;  // The object is not the content, but what some extension made of it.

  static std::optional<LfsPointer> parse(std::string_view text);
  std::string text() const;
};

// Gives each pointer among `files` its content. Returns the paths of those for which the user's
// store has none.
Result<Strings> fill_from_lfs(const Repository& repository, Objects& objects, Tree& files,
                              MissingContent& missing_content);

// Keeps `content` with the task, adds its digest to `kept`, and returns the pointer's blob.
Result<Oid> keep_for_lfs(Objects& objects, std::string_view content, std::set<std::string>& kept);

Result<> list_lfs_objects(Objects& objects, const Oid& commit, const std::set<std::string>& kept);

// Copies those listed for `commit` into the user's store.
Result<> deliver_lfs_objects(const Repository& repository, Objects& objects, const Oid& commit);

}  // namespace mayfly::workspace
