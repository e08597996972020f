// One request, from its head to the last byte of its reply.

#pragma once

#include "gateway/stream.h"
#include "server/context.h"

namespace mayfly::server {

// What is known of a connection's use, for deciding when to close it.
struct Presence {
  int requests = 0;  // Those with a valid token that are being answered.
  bool has_shown_token = false;
  gateway::Time idle_since;
};

void start_visit(Context& context, gateway::StreamEnd stream, std::shared_ptr<Presence> presence);

}  // namespace mayfly::server
