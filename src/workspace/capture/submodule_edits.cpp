#include "workspace/capture/submodule_edits.h"

#include "os/path.h"

namespace mayfly::workspace {
namespace {

bool has_folder(const os::Dir& upper, const std::string& path) {
  const std::optional<struct stat> found = upper.status(path).value_or(std::nullopt);
  return found && S_ISDIR(found->st_mode);
}

// Once a submodule is gone, a new repository may be that one, moved.
std::set<std::string> new_repositories(const Base& base, const Scan& scan, const os::Dir& upper) {
  std::set<std::string> seen{base.submodules.begin(), base.submodules.end()};
  seen.emplace();
  std::set<std::string> found;
  for (const ScannedFile& file : scan.files) {
    for (std::string folder(os::parent_of(file.path)); seen.insert(folder).second;
         folder = std::string(os::parent_of(folder))) {
      if (upper.contains(folder + "/.git")) found.insert(folder);
    }
  }
  return found;
}

}  // namespace

Result<SubmoduleEdits> separate_submodules(const Base& base, const Oid& files, const Scan& scan,
                                           const os::Dir& upper, Objects& objects) {
  if (base.submodules.empty()) return SubmoduleEdits{files};
  if (TRY(upper.list()).empty()) return SubmoduleEdits{base.head_tree};
  SubmoduleEdits result;
  TreeEdit restored;
  TreeEdit edited;
  bool is_one_gone = false;
  for (const std::string& path : base.submodules) {
    // By their names alone: the host's git never opens a .git that the task could write.
    if (upper.contains(path + "/.git/COMMIT_EDITMSG") ||
        upper.contains(path + "/.git/refs/stash")) {
      result.findings.push_back(
          {path, "is a submodule, and the commits or stash made in it cannot be delivered"});
    }
    const std::optional<Entry> recorded = TRY(look_up(objects, base.head_tree, path));
    if (!recorded) continue;  // It is nested in another.
    const std::optional<Entry> after = TRY(look_up(objects, files, path));
    if (after ? after->mode != Mode::tree : !has_folder(upper, path)) {
      is_one_gone = true;
      continue;
    }
    restored.put(path, recorded);
    if (after == TRY(look_up(objects, base.visible_tree, path))) continue;
    edited.put(path, after);
    result.findings.push_back(
        {path,
         "is a submodule, so its edits cannot go on the branch; `mayfly diff` has them, and "
         "`mayfly apply` takes them after `mayfly accept`"});
  }
  if (is_one_gone) {
    for (const std::string& path : new_repositories(base, scan, upper))
      result.findings.push_back({path, "is a new or moved submodule, which cannot be delivered"});
  }
  result.rest = TRY(restored.apply(objects, files));
  result.edited = TRY(edited.apply(objects, base.visible_tree));
  if (result.edited == base.visible_tree) result.edited.clear();
  return result;
}

}  // namespace mayfly::workspace
