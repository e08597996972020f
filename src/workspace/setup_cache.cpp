#include "workspace/setup_cache.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <fmt/core.h>

#include "os/path.h"
#include "os/tree.h"
#include "workspace/scan.h"

namespace mayfly::workspace {
namespace {

Result<> find_shadows(const os::Dir& dir, const std::string& path, Objects& objects,
                      const Oid& tree, bool remove, Strings& found) {
  const std::shared_ptr<const Tree> tracked = TRY(objects.tree(tree));
  for (const std::string& name : TRY(dir.list())) {
    const auto entry = tracked->find(name);
    if (entry == tracked->end()) continue;
    const struct stat status = TRY(dir.status(name)).value();
    if (!S_ISDIR(status.st_mode) || entry->second.is_blob()) {
      found.push_back(os::join(path, name));
      if (remove) TRY(os::remove_tree(dir, name));
      continue;
    }
    if (remove) TRY(checked(::fchmodat(dir.fd(), name.c_str(), 0755, 0), "unlock", name));
    const Result<os::Dir> below = dir.open_dir(name);
    if (!below || is_opaque(*below)) found.push_back(os::join(path, name));
    if (!below) continue;
    if (remove && is_opaque(*below)) {
      TRY(checked(::fremovexattr(below->fd(), opaque_attribute), "merge", below->path()));
    }
    if (entry->second.mode == Mode::tree) {
      TRY(find_shadows(*below, os::join(path, name), objects, entry->second.oid, remove, found));
    }
  }
  return {};
}

}  // namespace

Result<std::string> setup_name(const ResultCache& cache, const std::string& traits,
                               const std::optional<Strings>& key, Objects& objects,
                               const Oid& tree) {
  std::string for_this_tree = os::sha256(traits + tree);
  if (!key) return for_this_tree;
  if (std::optional<std::string> known = cache.find_memo(for_this_tree)) return *known;

  const Tree files = TRY(find_files(objects, tree, Globs(*key)));
  if (files.empty() && !key->empty()) {
    return fail(ErrorCode::setup_key,
                fmt::format("setup.key matches no committed file: {}", joined(*key, ", ")),
                "Name the files that decide what the set-up installs, such as a lock file.");
  }
  std::string text = traits;
  for (const auto& [path, entry] : files) text += path + '\0' + entry.oid;
  std::string name = os::sha256(text);
  cache.store_memo(for_this_tree, name);
  return name;
}

Result<bool> shadows_tree(const os::Dir& layer, Objects& objects, const Oid& tree) {
  Strings found;
  TRY(find_shadows(layer, "", objects, tree, false, found));
  return !found.empty();
}

Result<Strings> unshadow_tree(const os::Dir& layer, Objects& objects, const Oid& tree) {
  Strings found;
  TRY(os::remove_tree(layer, ".git"));
  TRY(find_shadows(layer, "", objects, tree, true, found));
  return found;
}

Result<> copy_up(const os::Dir& layer, const os::Dir& upper, const std::string& path) {
  const std::optional<struct stat> found = layer.status(path).value_or(std::nullopt);
  if (!found || (!S_ISREG(found->st_mode) && !S_ISLNK(found->st_mode))) return {};
  Result<os::Dir> parent = upper.open_dir("");
  for (const std::string_view folder : split(os::parent_of(path), '/')) {
    if (parent) parent = parent->make_dir(std::string(folder));
    if (!parent || is_opaque(*parent)) return {};
  }
  const std::string name(os::name_of(path));
  if (!parent || parent->contains(name)) return {};
  const os::Dir from = TRY(layer.open_dir(std::string(os::parent_of(path))));
  if (S_ISLNK(found->st_mode)) return parent->make_link(name, TRY(from.read_link(name)));
  // A sparse file would fill the disk as it is copied; capture refuses it by its size alone.
  const os::Fd source = TRY(from.open_file(name));
  const os::Fd copy =
      TRY(parent->open_file(name, O_WRONLY | O_CREAT | O_EXCL, found->st_mode & 0777));
  if (static_cast<uint64_t>(found->st_size) <= max_captured_file_size)
    return os::copy_all(source.get(), copy.get(), path);
  TRY(checked(::ftruncate(copy.get(), found->st_size), "size", path));
  return {};
}

}  // namespace mayfly::workspace
