// File descriptors. Each has one owner and is close-on-exec from birth; os/process.h has the only
// way to pass one to a child.

#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "os/error.h"

namespace mayfly::os {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);

 private:
  int fd_ = -1;
};

std::vector<int> numbers_of(std::span<const Fd> descriptors);

// Takes ownership of what a system call returned, or reports its errno.
Result<Fd> own(long returned, std::string_view operation, std::string_view subject = {});

// Repeats a system call that a signal interrupted.
auto retry(auto call) {
  for (;;) {
    const auto returned = call();
    if (returned >= 0 || errno != EINTR) return returned;
  }
}

// Two connected descriptors. For a pipe, `first` reads and `second` writes.
struct FdPair {
  Fd first;
  Fd second;
};
Result<FdPair> make_pipe();
Result<FdPair> make_socket_pair();

Result<Fd> duplicate(int fd);
Result<> set_nonblocking(int fd);

// An unnamed file in memory, positioned at the start of `content`.
Result<Fd> memory_file(std::string_view content = {});

// Waits until all is written, also on a non-blocking descriptor.
Result<> write_all(int fd, std::string_view bytes, std::string_view subject);

// One read. Zero means the end; nothing means that a non-blocking descriptor had no data.
Result<std::optional<size_t>> read_some(int fd, std::span<char> buffer, std::string_view subject);

// Hands each piece of the input to `consume`, to the end.
Result<> read_pieces(int fd, std::string_view subject,
                     const std::function<Result<>(std::string_view)>& consume);

// Reads to the end. More than `limit` bytes is refused with the code "too_large".
Result<std::string> read_all(int fd, size_t limit, std::string_view subject);

// Copies from the current position to the end.
Result<> copy_all(int from, int to, std::string_view subject);

}  // namespace mayfly::os
