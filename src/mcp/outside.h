// What a client outside is offered: workbenches to drive, and the spec's tools. Nothing here
// approves, accepts, trusts or lifts a person's order.

#pragma once

#include "mcp/custody.h"

namespace mayfly::mcp {

// `custody` has to outlive it. Refuses a spec whose tools clash with the server's own.
Result<Offer> outside_offer(const Custody& custody);

}  // namespace mayfly::mcp
