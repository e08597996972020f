#include "os/channel.h"

#include <sys/socket.h>

#include <array>

namespace mayfly::os {
namespace {

struct ControlBuffer {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(Channel::max_descriptors * sizeof(int))> bytes{};
};

Failure closed() {
  return fail("channel.closed", "a Mayfly process ended unexpectedly");
}

Failure oversized() {
  return fail("channel.malformed", "a message between Mayfly's processes is too large");
}

Failure broken() {
  return errno == EPIPE || errno == ECONNRESET ? closed() : fail_errno("pass a message");
}

std::vector<Fd> descriptors_in(msghdr& message) {
  std::vector<Fd> descriptors;
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
       part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (size_t at = 0; at < part->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
      descriptors.emplace_back(fd);
    }
  }
  return descriptors;
}

}  // namespace

Result<> Channel::send_frame(std::string_view body, std::span<const int> descriptors) {
  if (body.size() > max_message_size || descriptors.size() > max_descriptors) return oversized();
  std::string frame = encode(static_cast<uint32_t>(body.size())).append(body);
  iovec data{frame.data(), frame.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  ControlBuffer control;
  if (!descriptors.empty()) {
    message.msg_control = control.bytes.data();
    message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    auto* part = static_cast<cmsghdr*>(message.msg_control);
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    part->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    std::memcpy(CMSG_DATA(part), descriptors.data(), descriptors.size_bytes());
  }
  while (data.iov_len > 0) {
    const ssize_t sent = retry([&] { return ::sendmsg(fd(), &message, MSG_NOSIGNAL); });
    if (sent < 0) return broken();
    data = {static_cast<char*>(data.iov_base) + sent, data.iov_len - static_cast<size_t>(sent)};
    message.msg_controllen = 0;
  }
  return {};
}

Result<std::string> Channel::receive_frame(std::vector<Fd>* descriptors) {
  uint32_t size = 0;
  iovec data{&size, sizeof size};
  ControlBuffer control;
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.bytes.data(),
                 .msg_controllen = control.bytes.size()};
  const ssize_t got =
      retry([&] { return ::recvmsg(fd(), &message, MSG_WAITALL | MSG_CMSG_CLOEXEC); });
  if (got < 0) return broken();
  std::vector<Fd> received = descriptors_in(message);
  if (got != sizeof size) return closed();
  if (size > max_message_size || (message.msg_flags & MSG_CTRUNC) != 0) return oversized();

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
