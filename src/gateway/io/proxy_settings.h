// The proxy through which the user's own programs reach the world, as HTTPS_PROXY, HTTP_PROXY,
// ALL_PROXY and NO_PROXY describe it. The gateway uses it too; the task never learns of it.

#pragma once

#include <optional>

#include "model/network/rules.h"
#include "os/environment.h"

namespace mayfly::gateway {

struct Proxy {
  Endpoint endpoint;
  std::string credentials;  // In base64, or empty.

  void fields(auto& visit) { visit(endpoint, credentials); }
};

struct Proxies {
  std::optional<Proxy> for_http;
  std::optional<Proxy> for_the_rest;
  Strings exceptions;

  static Result<Proxies> of_host(const os::Environment& environment);

  // Null for a direct connection.
  const Proxy* choose(const Endpoint& server, bool plain_http) const;

  void fields(auto& visit) { visit(for_http, for_the_rest, exceptions); }
};

}  // namespace mayfly::gateway
