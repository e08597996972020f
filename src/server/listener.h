// Accepts API connections, and closes idle ones.

#pragma once

#include "gateway/io/openssl.h"
#include "server/context.h"

namespace mayfly::server {

// Null if the settings name no certificate.
Result<gateway::Owned<SSL_CTX>> load_certificate(const Settings& settings);

void start_listener(Context& context, os::Fd listener, gateway::Owned<SSL_CTX> tls);

}  // namespace mayfly::server
