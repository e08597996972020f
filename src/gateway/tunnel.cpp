#include "gateway/tunnel.h"

#include "gateway/io/splice_pipe.h"

namespace mayfly::gateway {
namespace {

// One direction.
class Flow {
 public:
  Flow(Socket& from, Socket& to, size_t& splice_pipes, Quota& quota)
      : from_(from), to_(to), conduits_(splice_pipes), quota_(quota) {}

  // True if there may be more to do at once.
  bool advance() {
    to_.flush();
    if (!to_.output.empty() || to_.broken) return false;
    if (splice_pipe_) {
      splice_pipe_->fill(from_, UINT64_MAX);
      return splice_pipe_->drain(to_) > 0;
    }
    from_.fill();
    if (!quota_.spend(from_.input.size())) {
      from_.input.clear();
      from_.broken = true;
      from_.set_ended();
    }
    const bool is_bulk = from_.input.full();
    if (is_bulk && !from_.has_tls()) splice_pipe_ = SplicePipe::open(conduits_, quota_);
    copied_ += to_.output.take(from_.input, from_.input.size());
    to_.flush();
    return is_bulk;
  }

  // Whether all that will come has been passed on, or can no longer be.
  bool is_spent() const {
    return to_.broken || (from_.ended() && from_.input.empty() && to_.output.empty() &&
                          (!splice_pipe_ || splice_pipe_->empty()));
  }

  uint64_t total() const { return copied_ + (splice_pipe_ ? splice_pipe_->total() : 0); }

 private:
  Socket& from_;
  Socket& to_;
  size_t& conduits_;
  Quota& quota_;
  std::shared_ptr<SplicePipe> splice_pipe_;
  uint64_t copied_ = 0;
};

class Tunnel final : public Actor {
 public:
  Tunnel(Context& context, SocketPtr near, SocketPtr far, std::optional<TrafficRecord> record)
      : Actor(context.loop),
        context_(context),
        near_(std::move(near)),
        far_(std::move(far)),
        out_(*near_, *far_, context.splice_pipes, record ? context.supervisor.upload : unlimited_),
        in_(*far_, *near_, context.splice_pipes, record ? context.supervisor.download : unlimited_),
        record_(std::move(record)) {
    near_->owner = waker();
    far_->owner = waker();
    near_->is_unread = far_->is_unread = true;
  }

  ~Tunnel() override {
    if (!record_) return;
    record_->sent = out_.total();
    record_->received = in_.total();
    context_.supervisor.record(std::move(*record_));
  }

  StepResult step() override {
    if (out_.advance()) waker().wake();
    if (in_.advance()) waker().wake();
    if (out_.is_spent() && !near_->broken) far_->finish();
    if (in_.is_spent() && !far_->broken) near_->finish();
    if (!out_.is_spent() || !in_.is_spent()) return StepResult::wait;
    if (near_->broken == far_->broken) return StepResult::done;
    return (near_->broken ? far_ : near_)->abort(*this) ? StepResult::done : StepResult::wait;
  }

 private:
  Context& context_;
  SocketPtr near_;
  SocketPtr far_;
  Quota unlimited_;  // For a visit to a published port, which is not the task's doing.
  Flow out_;
  Flow in_;
  std::optional<TrafficRecord> record_;
};

}  // namespace

void start_tunnel(Context& context, SocketPtr near, SocketPtr far,
                  std::optional<TrafficRecord> record) {
  context.loop.start<Tunnel>(context, std::move(near), std::move(far), std::move(record));
}

}  // namespace mayfly::gateway
