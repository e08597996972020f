// The server's background work: starting queued submissions, detecting dead supervisors, updating
// the metrics and exporting traces.

#pragma once

#include "server/context.h"

namespace mayfly::server {

Result<> start_maintenance(Context& context);

}  // namespace mayfly::server
