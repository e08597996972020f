// write_saved_files, declared in file_saving.h.

#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <ranges>

#include "os/path.h"
#include "store/file_saving.h"

namespace mayfly::store {
namespace {

constexpr uint64_t copy_size = 1024 * 1024;

Result<> write_content(const SavedContent& history, const SavedFile& file, const os::Fd& to,
                       const std::string& path) {
  std::string bytes;
  for (const Extent& extent : file.extents) {
    TRY(checked(::lseek(to.get(), static_cast<off_t>(extent.offset), SEEK_SET), "seek in", path));
    for (uint64_t done = 0; done < extent.size; done += bytes.size()) {
      bytes.resize(std::min(copy_size, extent.size - done));
      TRY(history.read(extent.checkpoint, extent.stored_at + done, bytes));
      TRY(os::write_all(to.get(), bytes, path));
    }
  }
  TRY(checked(::ftruncate(to.get(), static_cast<off_t>(file.size)), "size", path));
  return {};
}

Result<> write_attributes(const SavedFile& file, int to, const std::string& path) {
  for (const auto& [name, value] : file.attributes) {
    TRY(checked(::fsetxattr(to, name.c_str(), value.data(), value.size(), 0), "mark", path));
  }
  return {};
}

Result<> make_entry(const SavedContent& history, const SavedFile& file, const os::Dir& parent,
                    const std::string& name) {
  const std::string path = parent.path(name);
  if (S_ISDIR(file.mode))
    return write_attributes(file, TRY(parent.make_dir(name, 0700)).fd(), path);
  if (S_ISLNK(file.mode)) return parent.make_link(name, file.target);
  if (!S_ISREG(file.mode)) {
    TRY(checked(::mknodat(parent.fd(), name.c_str(), file.mode & S_IFMT, 0), "make", path));
    return {};
  }
  const os::Fd to = TRY(parent.open_file(name, O_WRONLY | O_CREAT | O_EXCL, 0600));
  TRY(write_content(history, file, to, path));
  return write_attributes(file, to.get(), path);
}

// A build tool goes by the times.
Result<> set_mode_and_time(const SavedFile& file, const os::Dir& parent, const std::string& name) {
  constexpr int64_t second = 1'000'000'000;
  const int64_t fraction = ((file.modified % second) + second) % second;
  const timespec modified{(file.modified - fraction) / second, fraction};
  const std::array<timespec, 2> times{modified, modified};
  TRY(checked(::utimensat(parent.fd(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "date",
              parent.path(name)));
  if (S_ISLNK(file.mode)) return {};
  TRY(checked(::fchmodat(parent.fd(), name.c_str(), file.mode & 07777, 0), "set the mode of",
              parent.path(name)));
  return {};
}

}  // namespace

// A folder sorts before what is in it, so entries are made forwards and locked backwards.
Result<> write_saved_files(const SavedContent& history, const SavedFiles& files,
                           const os::Dir& task) {
  std::map<uint64_t, const SavedFiles::value_type*> first_names;  // By inode.
  for (const auto& entry : files) {
    const auto& [path, file] = entry;
    const os::Dir parent = TRY(task.open_dir(std::string(os::parent_of(path))));
    const std::string name(os::name_of(path));
    const auto& [first_path, first] = *first_names.emplace(file.inode, &entry).first->second;
    if (S_ISREG(file.mode) && &first != &file && first == file) {
      TRY(checked(::linkat(task.fd(), first_path.c_str(), parent.fd(), name.c_str(), 0), "link",
                  path));
    } else {
      TRY(make_entry(history, file, parent, name));
    }
  }
  for (const auto& [path, file] : std::views::reverse(files)) {
    const os::Dir parent = TRY(task.open_dir(std::string(os::parent_of(path))));
    TRY(set_mode_and_time(file, parent, std::string(os::name_of(path))));
  }
  return {};
}

}  // namespace mayfly::store
