#include "os/channel.h"

#include <sys/socket.h>

#include "os/message.h"

namespace mayfly::os {
namespace {

Failure closed() {
  return fail(ErrorCode::channel_closed, "a Mayfly process ended unexpectedly");
}

Failure oversized() {
  return fail(ErrorCode::channel_malformed, "a message between Mayfly's processes is too large");
}

Failure broken() {
  if (errno == EMSGSIZE) return oversized();
  return errno == EPIPE || errno == ECONNRESET ? closed() : fail_errno("pass a message");
}

}  // namespace

Result<> Channel::send_frame(std::string_view body, std::span<const int> descriptors) {
  if (body.size() > max_message_size) return oversized();
  const std::string frame = encode(static_cast<uint32_t>(body.size())).append(body);
  for (std::string_view rest = frame; !rest.empty(); descriptors = {}) {
    const ssize_t sent = send_message(fd(), rest, descriptors);
    if (sent < 0) return broken();
    rest.remove_prefix(static_cast<size_t>(sent));
  }
  return {};
}

Result<std::string> Channel::receive_frame(std::vector<Fd>* descriptors) {
  uint32_t size = 0;
  std::vector<Fd> received;
  const ssize_t got =
      receive_message(fd(), {reinterpret_cast<char*>(&size), sizeof size}, received, MSG_WAITALL);
  if (got < 0) return broken();
  if (got != sizeof size) return closed();
  if (size > max_message_size) return oversized();

  std::string body(size, '\0');
  for (size_t have = 0; have < size;) {
    const ssize_t count = retry([&] { return ::recv(fd(), &body[have], size - have, 0); });
    if (count <= 0) return count == 0 ? closed() : broken();
    have += static_cast<size_t>(count);
  }
  if (descriptors != nullptr) *descriptors = std::move(received);
  return body;
}

}  // namespace mayfly::os
