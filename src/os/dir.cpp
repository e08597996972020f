#include "os/dir.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>

#include "os/digest.h"
#include "os/path.h"

namespace mayfly::os {
namespace {

constexpr uint64_t beneath = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS;

int flock_operation(Lock kind) {
  return kind == Lock::shared ? LOCK_SH : LOCK_EX;
}

}  // namespace

int open_resolving(int directory, const char* path, int flags, uint64_t resolve, mode_t mode) {
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
               .mode = (flags & O_CREAT) != 0 ? mode : 0,
               .resolve = resolve};
  return static_cast<int>(
      retry([&] { return ::syscall(SYS_openat2, directory, path, &how, sizeof how); }));
}

Result<Dir> Dir::open(const std::string& path) {
  Fd fd = TRY(own(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open", path));
  return Dir(std::move(fd), path);
}

Result<Dir> Dir::create(const std::string& path, mode_t mode) {
  Result<Dir> existing = open(path);
  if (existing || existing.error().system_error != ENOENT) return existing;
  if (const std::string above(parent_of(path)); !above.empty() && above != path) {
    TRY(create(above, mode));
  }
  if (::mkdir(path.c_str(), mode) < 0 && errno != EEXIST) return fail_errno("make", path);
  return open(path);
}

std::string Dir::path(std::string_view relative) const {
  return join(path_, relative);
}

Result<Dir> Dir::open_dir(const std::string& relative) const {
  Fd fd = TRY(open_file(relative.empty() ? "." : relative, O_RDONLY | O_DIRECTORY));
  return Dir(std::move(fd), path(relative));
}

Result<Fd> Dir::open_file(const std::string& relative, int flags, mode_t mode) const {
  // Without O_NONBLOCK, a FIFO put in a file's place would hang the caller.
  const int guards = (flags & O_PATH) != 0 ? O_NOFOLLOW : O_NONBLOCK | O_NOCTTY;
  const std::string subject = path(relative);
  return own(open_resolving(fd(), relative.c_str(), flags | guards, beneath, mode), "open",
             subject);
}

Result<Dir> Dir::make_dir(const std::string& relative, mode_t mode) const {
  if (const size_t slash = relative.rfind('/'); slash != std::string::npos) {
    if (Result<Dir> existing = open_dir(relative)) return existing;
    return TRY(make_dir(relative.substr(0, slash), mode))
        .make_dir(relative.substr(slash + 1), mode);
  }
  if (!relative.empty() && ::mkdirat(fd(), relative.c_str(), mode) < 0 && errno != EEXIST) {
    return fail_errno("make", path(relative));
  }
  return open_dir(relative);
}

Result<std::optional<struct stat>> Dir::status(const std::string& relative) const {
  struct stat found{};
  int returned = -1;
  if (relative.find('/') == std::string::npos) {
    returned = ::fstatat(fd(), relative.c_str(), &found, AT_SYMLINK_NOFOLLOW);
  } else if (const Fd file{open_resolving(fd(), relative.c_str(), O_PATH | O_NOFOLLOW, beneath)}) {
    returned = ::fstat(file.get(), &found);
  }
  if (returned == 0) return std::optional(found);
  if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) return std::optional<struct stat>();
  return fail_errno("inspect", path(relative));
}

bool Dir::contains(const std::string& relative) const {
  const auto found = status(relative);
  return found && found->has_value();
}

Result<std::vector<std::string>> Dir::list() const {
  TRY(checked(::lseek(fd(), 0, SEEK_SET), "list", path_));
  std::vector<std::string> names;
  alignas(dirent64) std::array<char, 16384> buffer;
  while (const ssize_t size = ::getdents64(fd(), buffer.data(), buffer.size())) {
    if (size < 0) return fail_errno("list", path_);
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      offset += entry->d_reclen;
    }
  }
  std::ranges::sort(names);
  return names;
}

Result<std::string> Dir::read_file(const std::string& relative, size_t limit) const {
  const Fd file = TRY(open_file(relative));
  return read_all(file.get(), limit, path(relative));
}

Result<std::string> Dir::read_link(const std::string& name) const {
  std::array<char, PATH_MAX> target;
  const ssize_t size = ::readlinkat(fd(), name.c_str(), target.data(), target.size());
  if (size < 0) return fail_errno("read the link", path(name));
  return std::string(target.data(), static_cast<size_t>(size));
}

Result<> Dir::write_file(const std::string& relative, std::string_view content, mode_t mode) const {
  const Fd file = TRY(open_file(relative, O_WRONLY | O_CREAT | O_TRUNC, mode));
  return write_all(file.get(), content, path(relative));
}

Result<> Dir::make_link(const std::string& name, const std::string& target) const {
  if (::symlinkat(target.c_str(), fd(), name.c_str()) < 0) return fail_errno("make", path(name));
  return {};
}

Result<> Dir::replace_file(const std::string& name, std::string_view content, mode_t mode) const {
  const std::string temporary = ".new-" + to_hex(random_bytes(6));
  const Fd file = TRY(open_file(temporary, O_WRONLY | O_CREAT | O_EXCL, mode));
  Result<> written = write_all(file.get(), content, path(name));
  if (written && ::fsync(file.get()) < 0) written = fail_errno("sync", path(name));
  if (written) written = rename(temporary, *this, name);
  if (!written) {
    ::unlinkat(fd(), temporary.c_str(), 0);
    return written;
  }
  TRY(checked(::fsync(fd()), "sync", path_));
  return {};
}

Result<> Dir::rename(const std::string& name, const Dir& to, const std::string& new_name) const {
  if (::renameat(fd(), name.c_str(), to.fd(), new_name.c_str()) < 0) {
    return fail_errno("rename", path(name));
  }
  return {};
}

Result<std::optional<std::string>> read_file_if_present(const std::string& path, size_t limit) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::optional<std::string>();
  if (!file) return fail_errno("open", path);
  return std::optional(TRY(read_all(file.get(), limit, path)));
}

Result<> write_setting(const std::string& path, std::string_view content) {
  const Fd file = TRY(own(::open(path.c_str(), O_WRONLY | O_CLOEXEC), "open", path));
  return write_all(file.get(), content, path);
}

Result<> lock(int fd, Lock kind) {
  TRY(checked(retry([&] { return ::flock(fd, flock_operation(kind)); }), "take a lock"));
  return {};
}

Result<bool> try_lock(int fd, Lock kind) {
  if (::flock(fd, flock_operation(kind) | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  return fail_errno("take a lock");
}

}  // namespace mayfly::os
