// What an agent is offered inside a workbench: the task's tools and the `mayfly task` verbs. It has
// no rights of its own: each call is one at the supervisor's desk, as from the command line.

#pragma once

#include "mcp/server.h"

namespace mayfly::mcp {

Offer inside_offer();

}  // namespace mayfly::mcp
