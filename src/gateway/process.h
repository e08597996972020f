// The gateway: a workbench's only way to the network, and the only holder of its secrets. It is a
// process of its own, which GatewayController starts when the task first uses the network.
//
//   listeners -> inbound -> tunnel ------------------------------------> dial
//                        -> HTTP server -> exchange -> pool -> HTTP client -^

#pragma once

namespace mayfly::gateway {

// The whole of the process. Its channel to the supervisor is channel_fd.
[[noreturn]] void gateway_main();

}  // namespace mayfly::gateway
