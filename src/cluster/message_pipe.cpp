#include "cluster/message_pipe.h"

#include <unistd.h>

#include "cluster/protocol.h"

namespace mayfly::cluster {

Result<MessagePipe> MessagePipe::open(os::Fd input, os::Fd output) {
  TRY(os::set_nonblocking(input.get()));
  TRY(os::set_nonblocking(output.get()));
  MessagePipe line;
  line.input_ = std::move(input);
  line.output_ = std::move(output);
  return line;
}

std::array<pollfd, 2> MessagePipe::awaited() const {
  return {{{.fd = input_.get(), .events = POLLIN},
           {.fd = is_flushed() ? -1 : output_.get(), .events = POLLOUT}}};
}

Result<bool> MessagePipe::pump() {
  if (!is_flushed()) {
    const ssize_t written = ::write(output_.get(), unsent_.data(), unsent_.size());
    // A peer that reads no more may still have said why.
    if (written < 0 && errno == EPIPE) unsent_.clear();
    if (written > 0) unsent_.erase(0, static_cast<size_t>(written));
  }
  std::array<char, 65536> buffer;
  const std::optional<size_t> count = TRY(os::read_some(input_.get(), buffer, "the pod's line"));
  unread_.append(buffer.data(), count.value_or(0));
  return count != 0U;
}

Failure MessagePipe::malformed() {
  return fail(ErrorCode::cluster_protocol, "the pod does not speak as this version of Mayfly does",
              "Build kubernetes.image from this version.");
}

Result<std::optional<std::string>> MessagePipe::next_frame() {
  constexpr size_t head = sizeof(uint32_t);
  const std::optional<uint32_t> size = os::decode<uint32_t>(unread_.substr(0, head));
  if (size > max_message_size) return malformed();
  if (!size || unread_.size() < head + *size) return std::optional<std::string>();
  std::optional<std::string> frame = unread_.substr(head, *size);
  unread_.erase(0, head + *size);
  return frame;
}

}  // namespace mayfly::cluster
