// Authentication, origin checks and rate limiting. All of them need only the request's headers.

#pragma once

#include <array>

#include "gateway/http/message.h"
#include "server/settings.h"

namespace mayfly::server {

enum class Role { viewer, controller };

// Prevents DNS rebinding: refuses a Host header that is not one of this server's names.
Result<> check_host(const gateway::Head& head, const Strings& names);

// Refuses cross-origin requests from a browser.
Result<> check_origin(const gateway::Head& head);

class Authenticator {
 public:
  explicit Authenticator(const Settings& settings);

  Result<Role> identify(const gateway::Head& head) const;

  // Applies the rate limit. Each token has its own allowance, and unauthenticated clients share
  // one.
  Result<> count(std::optional<Role> role, os::Clock::time_point now);

 private:
  std::string token_digest_;
  std::string read_token_digest_;
  os::Clock::duration interval_;
  std::array<os::Clock::time_point, 3> paid_until_;
};

}  // namespace mayfly::server
