// One request and its response, between two actors. A request passes through two streams:
//
//   task's connection --stream--> Exchange --stream--> server's connection
//
// Each connection speaks HTTP/1.1 or HTTP/2 as it likes, and the Exchange sees only messages. An
// actor that changes a stream notifies its peer. One that lets go of it before its own message has
// ended has aborted that message.

#pragma once

#include <array>
#include <memory>

#include "gateway/http/message.h"
#include "gateway/io/event_loop.h"

namespace mayfly::gateway {

// Why a server's connection let go of a stream.
struct StreamFailure {
  Error error{.message = "the server closed the connection"};
  bool reached = true;  // The server may have received the request.
  bool stale = false;   // An old connection failed before any reply; a new one may do better.
  bool lacked_certificate = false;  // The server asked for the client's, and got none.
};

class StreamEnd {
 public:
  // The end that sends the request, and the end that answers it.
  static std::pair<StreamEnd, StreamEnd> make() {
    const auto shared = std::make_shared<Shared>();
    return {StreamEnd(shared, 0), StreamEnd(shared, 1)};
  }

  StreamEnd() = default;
  StreamEnd(StreamEnd&&) noexcept = default;
  StreamEnd& operator=(StreamEnd&& other) noexcept {
    let_go();
    shared_ = std::move(other.shared_);
    side_ = other.side_;
    return *this;
  }
  ~StreamEnd() { let_go(); }

  explicit operator bool() const { return shared_ != nullptr; }

  Message& request() const { return shared_->request; }
  Message& response() const { return shared_->response; }
  StreamFailure& failure() const { return shared_->failure; }

  void set_owner(Waker owner) const { shared_->owners[side_] = owner; }
  void notify() const { shared_->owners[1 - side_].wake(); }
  bool is_alone() const { return shared_.use_count() == 1; }

  // Lets go, and asks that even what is already on its way be stopped.
  void recall() {
    shared_->is_recalled = true;
    shared_->request.body.clear();
    shared_->request.ended = false;
    *this = {};
  }
  bool is_recalled() const { return shared_->is_recalled; }

  // Without TLS, a client that has left cannot be told from one that has closed only its own half.
  void note_half_close() const {
    if (!std::exchange(shared_->is_half_closed, true)) notify();
  }
  bool is_half_closed() const { return shared_->is_half_closed; }

 private:
  struct Shared {
    Message request;
    Message response;
    StreamFailure failure;
    std::array<Waker, 2> owners;
    bool is_recalled = false;
    bool is_half_closed = false;
  };

  StreamEnd(std::shared_ptr<Shared> shared, size_t side)
      : shared_(std::move(shared)), side_(side) {}
  void let_go() const {
    if (shared_) notify();
  }

  std::shared_ptr<Shared> shared_;
  size_t side_ = 0;
};

// How far a message has come. It differs from an earlier one if the peer has something to learn.
struct MessageProgress {
  explicit MessageProgress(const Message& message)
      : has_head(message.head.has_value()), size(message.body.size()), ended(message.ended) {}
  bool operator==(const MessageProgress&) const = default;

  bool has_head;
  size_t size;
  bool ended;
};

}  // namespace mayfly::gateway
