#include "workspace/tree_copy.h"

#include "os/tree.h"

namespace mayfly::workspace {
namespace {

constexpr int max_copied_depth = 64;

struct TreeCopier {
  CopyLimits& limits;
  dev_t device;
  bool is_whole = true;

  void copy(const os::Dir& from, const std::string& name, const os::Dir& to,
            const std::string& new_name, int depth) {
    if (limits.entries == 0 || depth > max_copied_depth) {
      is_whole = false;
      return;
    }
    --limits.entries;
    if (!copy_entry(from, name, to, new_name, depth)) is_whole = false;
  }

  Result<> copy_entry(const os::Dir& from, const std::string& name, const os::Dir& to,
                      const std::string& new_name, int depth) {
    const std::optional<struct stat> found = TRY(from.status(name));
    if (!found) return fail(ErrorCode::system, "there is no " + from.path(name));
    if (S_ISLNK(found->st_mode)) return to.make_link(new_name, TRY(from.read_link(name)));
    const bool is_directory = S_ISDIR(found->st_mode);
    if (is_directory ? found->st_dev != device : !S_ISREG(found->st_mode)) return {};
    const os::ReadableEntry source = TRY(os::ReadableEntry::open(from, name, true));
    if (is_directory) {
      const os::Dir target = TRY(to.make_dir(new_name));
      for (const std::string& entry : TRY(source->list()))
        copy(*source, entry, target, entry, depth + 1);
      return {};
    }
    const auto size = static_cast<uint64_t>(found->st_size);
    if (size > limits.bytes)
      return fail(ErrorCode::too_large, source->path() + " is too large to copy");
    limits.bytes -= size;
    const os::Fd target =
        TRY(to.open_file(new_name, O_WRONLY | O_CREAT | O_EXCL, (found->st_mode & 0755) | 0600));
    return os::clone_file(source->fd(), target.get(), source->path());
  }
};

}  // namespace

bool copy_tree(const os::Dir& from, const std::string& name, const os::Dir& to,
               const std::string& new_name, CopyLimits& limits) {
  struct stat root{};
  if (::fstat(from.fd(), &root) < 0) return false;
  TreeCopier copier{limits, root.st_dev};
  copier.copy(from, name, to, new_name, 0);
  return copier.is_whole;
}

}  // namespace mayfly::workspace
