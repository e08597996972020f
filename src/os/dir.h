// A handle on a directory. Every path given to it is relative, stays beneath it and passes through
// no symbolic link, so it is safe on a tree that a task wrote.

#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/fd.h"
#include "os/text.h"

namespace mayfly::os {

class Dir {
 public:
  Dir() = default;
  Dir(Fd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  // These two take a path of the user's or of Mayfly's own choosing, and follow links in it.
  static Result<Dir> open(const std::string& path);
  static Result<Dir> create(const std::string& path, mode_t mode);

  int fd() const { return fd_.get(); }
  explicit operator bool() const { return static_cast<bool>(fd_); }

  // For messages, and for programs that take no descriptor.
  const std::string& path() const { return path_; }
  std::string path(std::string_view relative) const;

  Result<Dir> open_dir(const std::string& relative) const;
  Result<Fd> open_file(const std::string& relative, int flags = O_RDONLY, mode_t mode = 0) const;

  // Makes the directory and those above it, unless they exist.
  Result<Dir> make_dir(const std::string& relative, mode_t mode = 0755) const;

  // Nothing if the path, or a directory on the way to it, is absent.
  Result<std::optional<struct stat>> status(const std::string& relative) const;
  bool contains(const std::string& relative) const;

  // In byte order, without "." and "..".
  Result<std::vector<std::string>> list() const;

  Result<std::string> read_file(const std::string& relative, size_t limit) const;
  Result<std::string> read_link(const std::string& name) const;

  Result<> write_file(const std::string& relative, std::string_view content,
                      mode_t mode = 0644) const;
  Result<> make_link(const std::string& name, const std::string& target) const;

  // Writes a temporary file, syncs it and renames it over `name`.
  Result<> replace_file(const std::string& name, std::string_view content,
                        mode_t mode = 0600) const;

  Result<> rename(const std::string& name, const Dir& to, const std::string& new_name) const;

 private:
  Fd fd_;
  std::string path_;
};

// openat2(2), close-on-exec. Returns a descriptor, or -1 with errno set.
int open_resolving(int directory, const char* path, int flags, uint64_t resolve, mode_t mode = 0);

// A file of the user's, by any path. Nothing if it does not exist.
Result<std::optional<std::string>> read_file_if_present(const std::string& path, size_t limit);

// Writes to a file that exists, such as a setting under /proc.
Result<> write_setting(const std::string& path, std::string_view content);

enum class Lock { shared, exclusive };

// flock(2): held until the descriptor closes, so it ends with its process.
Result<> lock(int fd, Lock kind);
Result<bool> try_lock(int fd, Lock kind);

}  // namespace mayfly::os
