// One request of Mayfly's own, from a process that may block until it is answered.

#pragma once

#include "gateway/http.h"
#include "gateway/secret_source.h"

namespace mayfly::gateway {

struct Posting {
  Url url;
  std::optional<Endpoint> to;  // These two are as in a rule.
  std::string ca;
  Fields fields;
  std::string_view body;
  Duration time_limit = std::chrono::seconds(60);
};

// The reply may have up to 64 KiB. One that is larger, or late, has the code "gateway.reply".
Result<Message> post(Posting posting, const HostAccess& host);

}  // namespace mayfly::gateway
