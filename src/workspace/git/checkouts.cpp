#include "workspace/git/checkouts.h"

#include <climits>

#include "os/dir.h"
#include "os/path.h"
#include "os/search_path.h"

namespace mayfly::workspace {
namespace {

// In a submodule or a linked worktree, .git is a file that names a directory inside another
// checkout's .git. Empty if `root` has no such file.
std::string owner_of(const std::string& root) {
  const auto file = os::read_file_if_present(root + "/.git", PATH_MAX).value_or(std::nullopt);
  if (!file) return {};
  const std::string named = os::absolute(trim(cut(*file, ':').second), root);
  const std::string git_dir = os::real_path(named).value_or("");
  const size_t end = git_dir.rfind("/.git/");
  return end == std::string::npos ? "" : git_dir.substr(0, end);
}

}  // namespace

Strings checkouts_around(const std::string& directory) {
  Strings roots;
  for (std::string path = os::real_path(directory).value_or(""); path.size() > 1;
       path = std::string(os::parent_of(path))) {
    if (!os::real_path(path + "/.git")) continue;
    roots.push_back(path);
    const std::string owner = owner_of(path);
    if (owner.empty()) break;
    if (!os::is_within(path, owner)) {
      roots.push_back(owner);
      break;
    }
  }
  return roots;
}

os::Environment without_repository_code(os::Environment environment, const std::string& directory) {
  for (const std::string& root : checkouts_around(directory)) {
    environment = os::excluding_code_in(root, std::move(environment));
  }
  return environment;
}

}  // namespace mayfly::workspace
