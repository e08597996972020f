#include "gateway/tunnel.h"

#include <fcntl.h>

namespace mayfly::gateway {
namespace {

// Pipes count against an allowance that the user's other programs share.
constexpr size_t max_pipes = 16;
constexpr size_t pipe_size = 1024 * 1024;
constexpr int rounds_in_a_step = 8;

// One direction.
class Flow {
 public:
  Flow(Socket& from, Socket& to, size_t& pipes) : from_(from), to_(to), pipe_share_(pipes) {}

  // True if there may be more to do at once.
  bool advance() {
    for (int round = 0; round < rounds_in_a_step; ++round) {
      to_.flush();
      if (!to_.output.empty() || to_.broken) return false;
      if (!(pipe_.first && from_.input.empty() ? splice() : copy())) return false;
    }
    return true;
  }

  // Whether all that will come has been passed on, or can no longer be.
  bool is_spent() const {
    return to_.broken ||
           (from_.ended() && from_.input.empty() && piped_ == 0 && to_.output.empty());
  }

  uint64_t total() const { return total_; }

 private:
  bool copy() {
    from_.fill();
    if (from_.input.full() && !std::exchange(wanted_pipe_, true) &&
        pipe_share_.grow(1, max_pipes)) {
      pipe_ = os::make_pipe().value_or(os::FdPair{});
      if (pipe_.first) ::fcntl(pipe_.first.get(), F_SETPIPE_SZ, pipe_size);
    }
    const size_t count = to_.output.take(from_.input, from_.input.size());
    total_ += count;
    return count > 0;
  }

  bool splice() {
    if (piped_ == 0) {
      if (!from_.readable || from_.ended()) return false;
      const ssize_t count =
          ::splice(from_.fd(), nullptr, pipe_.second.get(), nullptr, pipe_size, SPLICE_F_NONBLOCK);
      if (count < 0 && errno == EAGAIN) return from_.readable = false;
      if (count <= 0) {
        from_.broken |= count < 0;
        from_.set_ended();
        return false;
      }
      piped_ = static_cast<size_t>(count);
    }
    if (!to_.writable) return false;
    const ssize_t count =
        ::splice(pipe_.first.get(), nullptr, to_.fd(), nullptr, piped_, SPLICE_F_NONBLOCK);
    if (count < 0) {
      to_.broken |= errno != EAGAIN;
      return to_.writable = false;
    }
    piped_ -= static_cast<size_t>(count);
    total_ += static_cast<size_t>(count);
    return true;
  }

  Socket& from_;
  Socket& to_;
  Share pipe_share_;
  bool wanted_pipe_ = false;
  os::FdPair pipe_;
  size_t piped_ = 0;
  uint64_t total_ = 0;
};

class Tunnel final : public Actor {
 public:
  Tunnel(Context& context, SocketPtr near, SocketPtr far, std::optional<Record> record)
      : Actor(context.loop),
        context_(context),
        near_(std::move(near)),
        far_(std::move(far)),
        out_(*near_, *far_, context.pipes),
        in_(*far_, *near_, context.pipes),
        record_(std::move(record)) {
    near_->owner = waker();
    far_->owner = waker();
  }

  ~Tunnel() override {
    if (!record_) return;
    record_->sent = out_.total();
    record_->received = in_.total();
    context_.supervisor.record(std::move(*record_));
  }

  Step step() override {
    if (out_.advance()) waker().wake();
    if (in_.advance()) waker().wake();
    if (out_.is_spent() && !near_->broken) far_->finish();
    if (in_.is_spent() && !far_->broken) near_->finish();
    if (!out_.is_spent() || !in_.is_spent()) return Step::wait;
    if (near_->broken == far_->broken) return Step::done;
    return (near_->broken ? far_ : near_)->abort(*this) ? Step::done : Step::wait;
  }

 private:
  Context& context_;
  SocketPtr near_;
  SocketPtr far_;
  Flow out_;
  Flow in_;
  std::optional<Record> record_;
};

}  // namespace

void start_tunnel(Context& context, SocketPtr near, SocketPtr far, std::optional<Record> record) {
  context.loop.start<Tunnel>(context, std::move(near), std::move(far), std::move(record));
}

}  // namespace mayfly::gateway
