#include "gateway/io/splice_pipe.h"

#include <fcntl.h>

namespace mayfly::gateway {
namespace {

// Pipes count against an allowance that the user's other programs share.
constexpr size_t max_conduits = 16;
constexpr size_t pipe_size = 1024 * 1024;

}  // namespace

std::shared_ptr<SplicePipe> SplicePipe::open(size_t& open_count, Quota& quota) {
  auto splice_pipe = std::make_shared<SplicePipe>(open_count, quota);
  if (!splice_pipe->share_.grow(1, max_conduits)) return nullptr;
  Result<os::FdPair> pipe = os::make_pipe();
  if (!pipe) return nullptr;
  splice_pipe->pipe_ = std::move(*pipe);
  ::fcntl(splice_pipe->pipe_.first.get(), F_SETPIPE_SZ, pipe_size);
  return splice_pipe;
}

size_t SplicePipe::fill(Socket& from, uint64_t limit) {
  filler_ = from.owner;
  // With room in the pipe for certain, EAGAIN can only be the socket's.
  if (!empty() || !from.readable || from.ended() || limit == 0) return 0;
  const ssize_t count = ::splice(from.fd(), nullptr, pipe_.second.get(), nullptr,
                                 std::min<uint64_t>(limit, pipe_size), SPLICE_F_NONBLOCK);
  if (count < 0 && errno == EAGAIN) {
    from.readable = false;
  } else if (count <= 0 || !quota_.spend(static_cast<uint64_t>(count))) {
    from.broken |= count != 0;
    from.set_ended();
  } else {
    held_ = static_cast<size_t>(count);
    total_ += held_;
    drainer_.wake();
  }
  return held_;
}

size_t SplicePipe::drain(Socket& to) {
  drainer_ = to.owner;
  if (empty() || !to.writable || to.broken) return 0;
  const ssize_t count =
      ::splice(pipe_.first.get(), nullptr, to.fd(), nullptr, held_, SPLICE_F_NONBLOCK);
  if (count < 0) {
    to.broken |= errno != EAGAIN;
    to.writable = false;
    return 0;
  }
  held_ -= static_cast<size_t>(count);
  (empty() ? filler_ : drainer_).wake();
  return static_cast<size_t>(count);
}

}  // namespace mayfly::gateway
