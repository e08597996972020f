// As much of DNS as a server needs that never asks another: one question in, one answer out.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mayfly::gateway {

constexpr uint16_t dns_type_a = 1;

// AAAA and HTTPS, which resolvers ask for beside A, and PTR, which asks for no host.
constexpr bool is_companion_type(uint16_t type) {
  return type == 28 || type == 65 || type == 12;
}

struct DnsQuery {
  uint16_t id = 0;
  bool wants_recursion = false;
  std::string name;  // Canonical; empty if it is not a host's name.
  uint16_t type = 0;
  std::string question;  // As it came, since a resolver compares the echo.
};

// Nothing for a packet that is not a standard query with one question.
std::optional<DnsQuery> parse_dns_query(std::string_view packet);

// With no address, the name does not exist. With one, it has an A record and no other.
std::string dns_reply(const DnsQuery& query, const std::optional<std::string>& address);

}  // namespace mayfly::gateway
