// Reads from a workbench's upper layer what the task changed, by the rules of `git add -A`. It
// walks that layer only, never into an ignored folder that holds nothing tracked, and takes all of
// it as hostile: no link is followed, no special file is opened, and no .git is looked into.

#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/record/task_record.h"
#include "workspace/git/trees.h"

namespace mayfly::workspace {

// Beyond these, work is left out of the commit, with a finding, and stays in the held layer.
inline constexpr uint64_t max_captured_file_size = uint64_t{1} << 30U;
inline constexpr uint64_t max_captured_size = uint64_t{8} << 30U;

// Paths that the task's own index has and the base has not, and the reverse. They matter only where
// they are ignored: `git add -f` and `git rm --cached`.
struct IndexChanges {
  std::set<std::string, std::less<>> added;
  std::set<std::string, std::less<>> removed;
};

struct ScannedFile {
  std::string path;
  Mode mode = Mode::file;
  uint64_t size = 0;
  std::optional<Entry> before;
  bool may_convert = false;  // Attributes might make its blob differ from its bytes.
};

struct Scan {
  std::vector<ScannedFile> files;
  Strings removed;             // Files or whole folders.
  Tree attribute_files;        // By path: the base's that still apply to some scanned folder.
  std::vector<Finding> unfit;  // What git cannot hold.
  std::vector<Finding> oversized;
  Strings ignored;              // Files, and whole folders with a slash at the end.
  Strings nested_repositories;  // The path of each one's .git folder, likewise.
};

// `submodules` are the folders of `base_tree` that are submodules.
Result<Scan> scan_layer(const os::Dir& upper, Objects& objects, const Oid& base_tree,
                        std::string_view user_excludes, const IndexChanges& index,
                        const Strings& submodules);

// Whether these attributes might change a file's bytes on the way into git.
bool mentions_conversion(std::string_view attributes);

// Overlayfs marks so a folder that was removed and made again: nothing beneath it shows through.
inline constexpr const char* opaque_attribute = "user.overlay.opaque";
bool is_opaque(const os::Dir& dir);

// Whether some file system would take this name for .git, as git itself judges.
bool is_git_alias(std::string_view name);

}  // namespace mayfly::workspace
