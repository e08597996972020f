#include "workspace/fsmonitor_index.h"

#include <endian.h>
#include <unistd.h>

#include <array>

#include "model/units.h"
#include "os/path.h"
#include "os/tree.h"
#include "os/wire.h"
#include "workspace/scan.h"

namespace mayfly::workspace {
namespace {

constexpr const char* index_path = ".git/index";

// Past this, git's own search is as quick.
constexpr size_t max_hook_answer_size = mebibyte;
constexpr int max_hook_depth = 100;

// As in gitformat-pack(5), for an offset.
std::string git_varint(size_t value) {
  std::string bytes(1, static_cast<char>(value & 127U));
  while ((value >>= 7U) != 0) bytes.insert(0, 1, static_cast<char>(128U | (--value & 127U)));
  return bytes;
}

std::string location_field(const std::string& root) {
  const std::string text = "Location " + root + ", system Linux" + '\0';
  return git_varint(text.size()) + text;
}

// Git uses an untracked cache only in the folder that it names. Any other is dropped unasked.
Result<> relocate_untracked_cache(const os::Dir& layer, const Repository& repository) {
  std::string index = TRY(layer.read_file(index_path, 4 * gibibyte));
  const std::string before = location_field(os::real_path(layer.path()).value_or(""));
  const std::string after = location_field(repository.root);
  const size_t at = index.rfind(before);
  if (at == std::string::npos || at < 8 || index.compare(at - 8, 4, "UNTR") != 0) return {};
  const size_t size = be32toh(os::decode<uint32_t>(index.substr(at - 4, 4)).value_or(0));
  const auto new_size = static_cast<uint32_t>(size - before.size() + after.size());
  index.replace(at - 4, 4 + before.size(), os::encode(htobe32(new_size)) + after);
  index.resize(index.size() - (repository.hash == os::HashKind::sha1 ? 20 : 32));
  os::Hasher checksum(repository.hash);
  checksum.update(index);
  return layer.write_file(index_path, index + os::from_hex(checksum.finish()).value_or(""));
}

// A name with a slash at its end stands for all that is beneath it. A file's name has git read its
// folder again, which also finds out what was made there and has gone without a trace.
Result<> name_changes(const os::Dir& folder, const std::string& path, int depth,
                      std::string& answer) {
  if (depth > max_hook_depth) return fail(ErrorCode::too_large, "the folders lie too deep");
  for (const std::string& name : TRY(folder.list())) {
    if (path.empty() && name == ".git") continue;
    if (answer.size() > max_hook_answer_size)
      return fail(ErrorCode::too_large, "too much has changed");
    const std::string entry = os::join(path, name);
    const std::optional<struct stat> found = TRY(folder.status(name));
    const os::Dir below = found && S_ISDIR(found->st_mode) ? TRY(folder.open_dir(name)) : os::Dir();
    answer += entry + '\0';
    if (!below || is_opaque(below)) answer += entry + '/' + '\0';
    if (!below) continue;
    answer += entry + "/-" + '\0';
    TRY(name_changes(below, entry, depth + 1, answer));
  }
  return {};
}

Result<std::string> changes_for_git(const std::string& root, const std::string& upper_path,
                                    const Oid& base, const os::Environment& environment) {
  if (os::real_path(".") != root) return fail(ErrorCode::usage, "it is another working tree");
  const os::Dir upper = TRY(os::Dir::open(upper_path));
  std::string answer;
  TRY(name_changes(upper, "", 0, answer));
  if (!upper.contains(index_path) && !environment.contains("GIT_INDEX_FILE")) return answer;

  // An index of the task's may have files that the base has not, whose removal leaves no whiteout.
  Git git = TRY(Git::of_user(environment, root));
  if (environment.contains("GIT_INDEX_FILE")) {
    git = git.with_variable("GIT_INDEX_FILE", environment.at("GIT_INDEX_FILE"));
  }
  const std::string added = TRY(git.run({"diff-index", "--cached", "-z", "--name-only",
                                         "--no-renames", "--diff-filter=AU", base, "--"}));
  return answer + added + '-' + '\0';
}

}  // namespace

Git with_fsmonitor(const Git& git) {
  return git.with_setting(R"(core.fsmonitor=printf 'mayfly\0'; :)")
      .with_setting("core.fsmonitorHookVersion=2");
}

Result<bool> make_fsmonitor_index(const Git& git, const os::Dir& layer,
                                  const Repository& repository) {
  std::array<char, 12> header{};
  const os::Fd index = TRY(layer.open_file(index_path));
  TRY(os::read_some(index.get(), header, "an index"));
  const uint32_t files = be32toh(os::decode<uint32_t>({&header[8], 4}).value_or(0));
  if (files < min_files_for_fsmonitor) return false;

  // The cache holds the digest of the rules, which a workbench has in /etc/gitignore.
  TRY(layer.write_file(".git/excludes", repository.excludes));
  TRY(with_fsmonitor(git)
          .with_setting("core.untrackedCache=true")
          .with_setting("core.excludesFile=" + layer.path(".git/excludes"))
          .run({"status", "--porcelain", "--no-renames", "--ignore-submodules=all"}));
  TRY(os::remove_tree(TRY(layer.open_dir(".git")), "excludes"));
  TRY(relocate_untracked_cache(layer, repository));
  return true;
}

// After the token, a lone slash has git look at everything.
int change_hook_main(const Strings& arguments, const os::Environment& environment) {
  if (arguments.size() < 4) return 2;
  const std::string answer = changes_for_git(arguments[1], arguments[2], arguments[3], environment)
                                 .value_or(std::string("/") + '\0');
  return os::write_all(STDOUT_FILENO, std::string("mayfly") + '\0' + answer, "to git") ? 0 : 1;
}

}  // namespace mayfly::workspace
