#include "task/phases/host_stamps.h"

#include <glob.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "os/digest.h"
#include "os/path.h"
#include "os/wire.h"

namespace mayfly::task {
namespace {

// About a fifth of a second's work.
constexpr size_t max_stamped_entries = 100'000;

// Whatever the system's package manager does changes one of these.
constexpr std::array system_package_patterns{
    "/var/lib/dpkg/status",          "/var/lib/rpm/*",   "/var/lib/pacman/local",
    "/lib/apk/db/installed",         "/etc/ld.so.cache", "/etc/alternatives",
    "/var/lib/gems/*/specifications"};
constexpr std::array<std::string_view, 4> system_program_directories{"/usr/bin", "/bin",
                                                                     "/usr/sbin", "/sbin"};

// From the root of an installation or of a version manager. Installing, upgrading or removing a
// package adds or removes an entry in one of these.
constexpr std::array installed_package_patterns{"include",
                                                "lib",
                                                "lib/node_modules",
                                                "lib/node_modules/*/package.json",
                                                "lib/python*/*-packages",
                                                "lib/ruby/gems/*/specifications",
                                                "conda-meta",
                                                "versions/*/bin",
                                                "versions/*/lib/python*/site-packages",
                                                "installs/*/*/bin",
                                                "installs/*/*/lib/python*/site-packages",
                                                "toolchains/*/bin",
                                                "registry/cache/*"};

// No program can set the change time back, as archives and package managers do with the other.
void add_status(os::WireWriter& stamp, const std::string& name, const struct stat& found) {
  stamp(name, found.st_ino, found.st_size, os::nanoseconds(found.st_mtim),
        os::nanoseconds(found.st_ctim));
}

void add_matches(os::WireWriter& stamp, std::string_view root, std::string_view pattern) {
  std::string escaped;
  for (const char c : root) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  glob_t matches{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the supervisor has one thread.
  ::glob(os::join(escaped, pattern).c_str(), 0, nullptr, &matches);
  for (const char* path : std::span(matches.gl_pathv, matches.gl_pathc)) {
    struct stat found{};
    if (::stat(path, &found) == 0) add_status(stamp, path, found);
  }
  ::globfree(&matches);
}

// Breadth first, so that what is left out of a large tree is its deepest part.
bool add_trees(os::WireWriter& stamp, const Strings& roots) {
  std::deque<std::string> folders;
  for (const std::string& root : roots) {
    struct stat found{};
    ::stat(root.c_str(), &found);
    add_status(stamp, root, found);
    if (S_ISDIR(found.st_mode)) folders.push_back(root);
  }
  for (size_t count = 0; !folders.empty(); folders.pop_front()) {
    const Result<os::Dir> folder = os::Dir::open(folders.front());
    for (const std::string& name : folder ? folder->list().value_or(Strings()) : Strings()) {
      if (++count > max_stamped_entries) return false;
      const std::optional<struct stat> found = folder->status(name).value_or(std::nullopt);
      if (!found) continue;
      add_status(stamp, name, *found);
      if (S_ISDIR(found->st_mode)) folders.push_back(folder->path(name));
    }
  }
  return true;
}

}  // namespace

const GrantsStamp& stamp_of_grants(Task& task) {
  std::optional<GrantsStamp>& known = task.workspace.grants_stamp;
  if (known) return *known;
  const Spec& spec = task.context.spec;
  Strings roots = task.workspace.carried.folders;
  for (const Strings& paths :
       {spec.environment.mounts, spec.inputs, spec.workspace.carry.value_or(Strings())}) {
    for (const std::string& path : paths) {
      std::string root = os::absolute(path, task.context.repository.root);
      if (std::ranges::count(roots, root) == 0) roots.push_back(std::move(root));
    }
  }
  os::WireWriter stamp;
  const bool is_whole = add_trees(stamp, roots);
  return known.emplace(GrantsStamp{os::sha256(stamp.take()), is_whole});
}

std::string stamp_of_toolchains(const agents::Toolchains& toolchains) {
  os::WireWriter stamp;
  stamp(toolchains.home_files);
  for (const char* pattern : system_package_patterns) add_matches(stamp, "", pattern);
  std::set<std::string_view> roots;
  for (const std::string& directory : toolchains.search_path) {
    add_matches(stamp, directory, "");
    // Elsewhere, a script may be edited in place.
    if (std::ranges::count(system_program_directories, directory) == 0)
      add_matches(stamp, directory, "*");
    if (os::parent_of(directory) != "/") roots.insert(os::parent_of(directory));
  }
  for (const agents::Toolchain& toolchain : toolchains.shown) {
    stamp(toolchain.path);
    roots.insert(toolchain.path);
  }
  roots.insert("/usr/local");  // Where pip and npm install, whatever PATH has.
  for (const std::string_view root : roots) {
    for (const char* pattern : installed_package_patterns) add_matches(stamp, root, pattern);
  }
  return os::sha256(stamp.take());
}

}  // namespace mayfly::task
