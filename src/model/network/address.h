// IP addresses, and which of them a task's traffic may be sent to.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mayfly {

// An address in network order: 4 bytes or 16. An IPv4-mapped IPv6 address gives its 4.
std::optional<std::string> address_bytes(std::string_view text);
std::string address_text(std::string_view bytes);

inline bool is_address(std::string_view text) {
  return address_bytes(text).has_value();
}

// Whether `address` lies in a range such as "10.0.0.0/8".
bool in_range(std::string_view address, std::string_view range);

enum class AddressScope {
  global,
  internal,  // A private network.
  loopback,
  special,  // Link-local, a cloud's metadata service, multicast, reserved, or no address at all.
};

// An IPv6 address that embeds an IPv4 one (NAT64, 6to4) has the scope of that one.
AddressScope scope_of(std::string_view address);

// "localhost", or a loopback address.
bool is_loopback_host(std::string_view host);

}  // namespace mayfly
