// The built-in agent's end of the channel to its supervisor. See task/builtin_protocol.h.

#pragma once

#include "os/channel.h"
#include "task/builtin_protocol.h"

namespace mayfly::builtin {

namespace protocol = task::builtin_protocol;

class SupervisorLine {
 public:
  // `output` may be unset.
  SupervisorLine(os::Channel& channel, os::Fd output)
      : channel_(channel), output_(std::move(output)) {}

  // In the log, and to the user. A slow reader holds up the agent, never the supervisor.
  Result<> show(agents::Happening::Kind kind, std::string_view text);

  Result<protocol::Standing> standing();

 private:
  os::Channel& channel_;
  os::Fd output_;
};

}  // namespace mayfly::builtin
