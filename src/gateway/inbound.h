// Handles a newly accepted connection until its protocol is known and it can be handed on.

#pragma once

#include "gateway/context.h"

namespace mayfly::gateway {

// From the task. It is denied, tunnelled, or read as HTTP, with or without decryption.
void receive_from_task(Context& context, os::Fd connection);

// From the host, for a published port.
void receive_from_host(Context& context, os::Fd connection, uint16_t inner_port);

// The task has dialled a port, or a bare address, that no rule allows.
void report_closed_port(Context& context, const Endpoint& destination);

}  // namespace mayfly::gateway
