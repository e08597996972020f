// One request, from its head to the last byte of its reply.

#pragma once

#include "gateway/http/stream.h"
#include "server/context.h"

namespace mayfly::server {

// What is known of a connection's use, for deciding when to close it.
struct ConnectionUsage {
  int requests = 0;  // Those with a valid token that are being answered.
  bool has_shown_token = false;
  gateway::Time idle_since;
};

void start_request_handler(Context& context, gateway::StreamEnd stream,
                           std::shared_ptr<ConnectionUsage> usage);

}  // namespace mayfly::server
