// A HostReply that may not have arrived yet.

#pragma once

#include <memory>
#include <set>

#include "gateway/io/event_loop.h"
#include "gateway/protocol/messages.h"

namespace mayfly::gateway {

class Promise {
 public:
  // Null until the answer is there; `asker` is then woken.
  const HostReply* get(Waker asker) {
    if (answer_) return &*answer_;
    waiting_.insert(asker);
    return nullptr;
  }

  void keep(HostReply answer, Time now) {
    expires_ = now + answer.lifetime;
    answer_ = std::move(answer);
    for (const Waker& waker : std::exchange(waiting_, {})) waker.wake();
  }

  bool is_stale(Time now) const { return answer_ && now >= expires_; }

 private:
  std::optional<HostReply> answer_;
  Time expires_;
  std::set<Waker> waiting_;
};

using PromisePtr = std::shared_ptr<Promise>;

}  // namespace mayfly::gateway
