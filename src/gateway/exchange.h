// The one place where a request is judged and forwarded, whichever HTTP carried it. In order:
// the rules, a person's leave for an unlisted host, a look at a model call's tools, a person's
// leave for a guarded write or secret, the secrets, the supervisor's leave for a model call, the
// journal, the server, and the reply's type, size, scrubbing and metering.

#pragma once

#include <memory>

#include "gateway/context.h"
#include "gateway/screen.h"

namespace mayfly::gateway {

// What is known of the task's connection.
struct Origin {
  Target target;
  bool has_tls = false;
  bool is_http2 = false;
};

void start_exchange(Context& context, std::shared_ptr<const Origin> origin, StreamEnd task);

}  // namespace mayfly::gateway
