// Typed messages, with descriptors, over a Unix stream socket. A frame is a 32-bit length, which
// carries the descriptors, and then a value as os/wire.h encodes it. Calls block.

#pragma once

#include <span>
#include <vector>

#include "os/fd.h"
#include "os/wire.h"

namespace mayfly::os {

class Channel {
 public:
  static constexpr size_t max_message_size = 8 * 1024 * 1024;

  Channel() = default;
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }
  explicit operator bool() const { return static_cast<bool>(socket_); }

  // The receiver must name the same type: for a variant, the variant and not an alternative.
  template <class T>
  Result<> send(const std::type_identity_t<T>& message, std::span<const int> descriptors = {}) {
    return send_frame(encode(message), descriptors);
  }

  // A peer that has gone gives the code "channel.closed". Descriptors nobody asks for are closed.
  template <class T>
  Result<T> receive(std::vector<Fd>* descriptors = nullptr) {
    std::optional<T> message = decode<T>(TRY(receive_frame(descriptors)));
    if (!message)
      return fail(ErrorCode::channel_malformed, "a Mayfly process sent a malformed message");
    return std::move(*message);
  }

 private:
  Result<> send_frame(std::string_view body, std::span<const int> descriptors);
  Result<std::string> receive_frame(std::vector<Fd>* descriptors);

  Fd socket_;
};

}  // namespace mayfly::os
