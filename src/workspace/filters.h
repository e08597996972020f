// The filters in the user's own git configuration: which files they apply to, and running them.
//
// A filter's program runs as it does for the user's git: in the user's checkout, with the user's
// environment. A task's files reach it on its standard input, and their names where it asks.

#pragma once

#include <set>

#include "workspace/git/trees.h"

namespace mayfly::workspace {

// The names of those that have a command.
Strings configured_filters(const Repository& repository);

// Those of them whose files a task sees as a checkout holds them: the `wanted` ones, and those that
// only clean. Any other may be decrypting.
Strings decoded_filters(const Repository& repository, const Strings& wanted);

class Filters {
 public:
  enum class Direction { clean, smudge };
  using Selection = std::map<std::string, std::string>;  // From a path to a filter's name.

  // `expected` count as filters even if they are configured no longer; running one then fails.
  Filters(const Repository& repository, Objects& objects, const os::Dir& scratch,
          const Strings& expected = {});

  bool empty() const { return names_.empty(); }
  bool is_lfs(const std::string& name) const;

  // Whether the command that cleans has the file's name in it.
  bool takes_names(const std::string& name) const;

  // Whether these attribute files, or the user's own, name any filter.
  Result<bool> are_named_in(const Tree& attribute_files);

  // By the attributes in `tree`. Only plain files have filters, and attribute files have none.
  Result<Selection> select(const Oid& tree, const Tree& files);

  // `files` with the blobs that the filter makes of them. One that fails and is not required leaves
  // them as they are, as in git, and a note says so.
  Result<Tree> run(const std::string& name, Direction direction, const Tree& files, Strings& notes);

 private:
  Result<Git> git_over(const os::Dir& folder, const Tree& index, std::string_view weakest,
                       std::string_view strongest);
  Git with_filter(const Git& git, const std::string& name, bool is_required) const;
  Result<Tree> attempt(const std::string& name, Direction direction, Tree files, bool is_required);

  const Repository& repository_;
  Objects& objects_;
  const os::Dir& scratch_;
  std::set<std::string, std::less<>> names_;
};

inline bool is_attribute_file(std::string_view path) {
  return path == ".gitattributes" || path.ends_with("/.gitattributes");
}

}  // namespace mayfly::workspace
