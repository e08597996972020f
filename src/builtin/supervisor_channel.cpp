#include "builtin/supervisor_channel.h"

namespace mayfly::builtin {

Result<> SupervisorChannel::show(agents::AgentEvent::Kind kind, std::string_view text) {
  constexpr size_t max_shown_size = 16 * size_t{1024};
  TRY(channel_.send<protocol::FromAgent>(
      agents::AgentEvent{kind, shortened(text, max_shown_size)}));
  const auto shown = TRY(channel_.receive<protocol::Shown>());
  if (output_ && !os::write_all(output_.get(), shown.lines, "the output")) output_.reset();
  return {};
}

Result<protocol::Standing> SupervisorChannel::standing() {
  TRY(channel_.send<protocol::FromAgent>(protocol::AskStanding{}));
  return channel_.receive<protocol::Standing>();
}

}  // namespace mayfly::builtin
