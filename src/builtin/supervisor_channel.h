// The built-in agent's end of the channel to its supervisor. See task/rpc/builtin_protocol.h.

#pragma once

#include "os/channel.h"
#include "task/rpc/builtin_protocol.h"

namespace mayfly::builtin {

namespace protocol = task::builtin_protocol;

class SupervisorChannel {
 public:
  // `output` may be unset.
  SupervisorChannel(os::Channel& channel, os::Fd output)
      : channel_(channel), output_(std::move(output)) {}

  // In the log, and to the user. A slow reader holds up the agent, never the supervisor.
  Result<> show(agents::AgentEvent::Kind kind, std::string_view text);

  Result<protocol::Standing> standing();

 private:
  os::Channel& channel_;
  os::Fd output_;
};

}  // namespace mayfly::builtin
