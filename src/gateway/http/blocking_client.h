// A blocking HTTP POST, for Mayfly's own requests from a process that can afford to wait.

#pragma once

#include <functional>

#include "gateway/http/message.h"
#include "gateway/protocol/messages.h"

namespace mayfly::gateway {

// The host's settings for an outbound connection.
struct HostAccess {
  const os::Environment& environment;
  const TrustStore& trust;
  const Proxies& proxies;
  std::function<HostReply(const std::string& name)> resolve;
};

struct PostRequest {
  Url url;
  std::optional<Endpoint> to;  // These two are as in a rule.
  std::string ca;
  Fields fields;
  std::string_view body;
  Duration time_limit = std::chrono::seconds(60);
};

// The reply may have up to 64 KiB. One that is larger, or late, has the code "gateway.reply".
Result<Message> post(PostRequest request, const HostAccess& host);

}  // namespace mayfly::gateway
