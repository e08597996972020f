// The OAuth 2 client-credentials grant (RFC 6749, section 4.4).

#pragma once

#include "gateway/http/blocking_client.h"
#include "gateway/secrets/fetched_secret.h"

namespace mayfly::gateway {

// The lifetime ends a little before the token does.
Result<FetchedSecret> request_token(const OAuthGrant& grant, const std::string& client_secret,
                                    const HostAccess& host);

}  // namespace mayfly::gateway
