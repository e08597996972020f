// The actors that wait on the sockets which the gateway was given.

#pragma once

#include <vector>

#include "gateway/context.h"

namespace mayfly::gateway {

// `sockets` are those that came with the Config. Each of the workbench's is known by its type: a
// datagram socket is the name server, a stream socket a listener, and a raw socket shows the
// kernel's refusals of connections to other ports and addresses.
void start_listeners(Context& context, std::vector<os::Fd> sockets);

}  // namespace mayfly::gateway
