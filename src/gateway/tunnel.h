// Passes bytes between two sockets unread. A small message is copied; once a direction shows bulk,
// the kernel moves it through a pipe. A half-close is passed on, and so is a reset.

#pragma once

#include "gateway/context.h"

namespace mayfly::gateway {

// What the sockets have already read is passed first. `record`, if any, is completed at the end.
void start_tunnel(Context& context, SocketPtr near, SocketPtr far,
                  std::optional<TrafficRecord> record);

}  // namespace mayfly::gateway
