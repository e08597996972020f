// Who may ask what, and how often. All is decided from a request's head.

#pragma once

#include <array>

#include "gateway/http.h"
#include "server/server.h"

namespace mayfly::server {

enum class Role { viewer, controller };

// Refuses a name that another site has pointed at this address.
Result<> check_host(const gateway::Head& head, const Strings& names);

// Refuses what another site's page had a browser send.
Result<> check_origin(const gateway::Head& head);

class Doorkeeper {
 public:
  explicit Doorkeeper(const Settings& settings);

  Result<Role> identify(const gateway::Head& head) const;

  // Each token has its own allowance, and all who show none share a third.
  Result<> count(std::optional<Role> role, os::Clock::time_point now);

 private:
  std::string token_digest_;
  std::string read_token_digest_;
  os::Clock::duration interval_;
  std::array<os::Clock::time_point, 3> paid_until_;
};

}  // namespace mayfly::server
