// Messages over two pipes, framed as os/channel.h does it. Nothing here waits.

#pragma once

#include <poll.h>

#include <array>

#include "os/fd.h"
#include "os/wire.h"

namespace mayfly::cluster {

class MessagePipe {
 public:
  static Result<MessagePipe> open(os::Fd input, os::Fd output);

  // Queues it. The receiver must name the same type.
  template <class T>
  void send(const std::type_identity_t<T>& message) {
    unsent_ += os::encode(os::encode(message));
  }
  bool is_flushed() const { return unsent_.empty(); }

  std::array<pollfd, 2> awaited() const;

  // Writes what fits and reads what has come. False once the peer has gone.
  Result<bool> pump();

  // Nothing until a whole one is here.
  template <class T>
  Result<std::optional<T>> receive() {
    const std::optional<std::string> frame = TRY(next_frame());
    if (!frame) return std::optional<T>();
    std::optional<T> message = os::decode<T>(*frame);
    if (!message) return malformed();
    return message;
  }

  static Failure malformed();

 private:
  Result<std::optional<std::string>> next_frame();

  os::Fd input_;
  os::Fd output_;
  std::string unsent_;
  std::string unread_;
};

}  // namespace mayfly::cluster
