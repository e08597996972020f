// Takes connections, and closes those that are not being used.

#pragma once

#include "gateway/openssl.h"
#include "server/context.h"

namespace mayfly::server {

// Null if the settings name no certificate.
Result<gateway::Owned<SSL_CTX>> load_certificate(const Settings& settings);

void start_porch(Context& context, os::Fd listener, gateway::Owned<SSL_CTX> tls);

}  // namespace mayfly::server
