// Every submission goes through the queue, which the store keeps. The server starts the first that
// no halt covers whenever fewer than its limit of tasks are live, whoever started those.

#pragma once

#include "server/context.h"

namespace mayfly::server {

Result<Json> queue_document(Context& context);

// The most recent submissions that failed to start.
Result<Json> failed_submissions(Context& context);

// The queued submissions that fit under the limit of live tasks, in starting order.
Result<Strings> startable_submissions(Context& context);

}  // namespace mayfly::server
