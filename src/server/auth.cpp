#include "server/auth.h"

#include <algorithm>

#include <openssl/crypto.h>

#include "model/network/address.h"
#include "os/digest.h"

namespace mayfly::server {
namespace {

// So much of a token's allowance may be spent at once.
constexpr auto burst_time = std::chrono::seconds(2);

// Digests are all of one size, so the time taken does not give a token's length away either.
bool is_same_digest(const std::string& one, const std::string& other) {
  return one.size() == other.size() && ::CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace

Result<> check_host(const gateway::Head& head, const Strings& names) {
  const std::string host = parse_endpoint(head.authority).value_or(Endpoint{}).host;
  if (host == "localhost" || is_address(host) || std::ranges::count(names, host) > 0) return {};
  return refuse(ErrorCode::api_host, "the request's Host is not a name of this server",
                "Use its address, or start it with --host NAME.");
}

Result<> check_origin(const gateway::Head& head) {
  const std::string origin = to_lower(gateway::value_of(head.fields, "origin"));
  const std::string own = to_lower(head.authority);
  const std::string_view site = gateway::value_of(head.fields, "sec-fetch-site");
  // Either scheme, since a proxy in front may have taken TLS off.
  if ((origin.empty() || origin == "http://" + own || origin == "https://" + own) &&
      (site.empty() || site == "same-origin" || site == "none")) {
    return {};
  }
  return refuse(ErrorCode::api_origin, "another site's page cannot use this server",
                "Open the server's own page, or call it from a program.");
}

Authenticator::Authenticator(const Settings& settings)
    : token_digest_(os::sha256(settings.token)),
      read_token_digest_(settings.read_token.empty() ? "" : os::sha256(settings.read_token)),
      interval_(os::Clock::duration(std::chrono::seconds(1)) / settings.rate) {}

Result<Role> Authenticator::identify(const gateway::Head& head) const {
  const auto [scheme, token] = cut(gateway::value_of(head.fields, "authorization"), ' ');
  if (to_lower(scheme) == "bearer") {
    const std::string digest = os::sha256(trim(token));
    if (is_same_digest(digest, token_digest_)) return Role::controller;
    if (is_same_digest(digest, read_token_digest_)) return Role::viewer;
  }
  return refuse(ErrorCode::api_token, "the request has no valid token",
                "Send the server's token as `Authorization: Bearer TOKEN`.");
}

Result<> Authenticator::count(std::optional<Role> role, os::Clock::time_point now) {
  os::Clock::time_point& paid = paid_until_.at(role ? static_cast<size_t>(*role) : 2);
  const os::Clock::time_point next = std::max(paid, now) + interval_;
  if (next - now > burst_time) {
    return refuse(ErrorCode::api_rate, "there are too many requests",
                  "Try again in a second, or start the server with a higher --rate.");
  }
  paid = next;
  return {};
}

}  // namespace mayfly::server
