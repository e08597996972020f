// What the server does unasked: it starts queued submissions, notices dead supervisors, counts for
// the metrics and exports traces.

#pragma once

#include "server/context.h"

namespace mayfly::server {

Result<> start_upkeep(Context& context);

}  // namespace mayfly::server
