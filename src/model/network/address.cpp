#include "model/network/address.h"

#include <arpa/inet.h>

#include <array>

#include "os/text.h"

namespace mayfly {
namespace {

struct Range {
  std::string_view range;
  AddressScope scope;
};

// The first that matches decides.
constexpr auto ranges = std::to_array<Range>({
    // Metadata services that lie outside the link-local ranges.
    {"100.100.100.200/32", AddressScope::special},
    {"168.63.129.16/32", AddressScope::special},
    {"fd00:ec2::/32", AddressScope::special},
    {"fd20:ce::254/128", AddressScope::special},

    {"0.0.0.0/8", AddressScope::special},
    {"10.0.0.0/8", AddressScope::internal},
    {"100.64.0.0/10", AddressScope::internal},
    {"127.0.0.0/8", AddressScope::loopback},
    {"169.254.0.0/16", AddressScope::special},
    {"172.16.0.0/12", AddressScope::internal},
    {"192.0.0.0/24", AddressScope::special},
    {"192.168.0.0/16", AddressScope::internal},
    {"198.18.0.0/15", AddressScope::internal},
    {"224.0.0.0/3", AddressScope::special},
    {"0.0.0.0/0", AddressScope::global},

    {"::1/128", AddressScope::loopback},
    {"fc00::/7", AddressScope::internal},
    {"2001::/32", AddressScope::special},  // Teredo.
    {"2000::/3", AddressScope::global},
});

}  // namespace

std::optional<std::string> address_bytes(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const std::string terminated(text);
  in6_addr address{};
  const auto* bytes = reinterpret_cast<const char*>(&address);
  if (::inet_pton(AF_INET, terminated.c_str(), &address) == 1) return std::string(bytes, 4);
  if (::inet_pton(AF_INET6, terminated.c_str(), &address) != 1) return std::nullopt;
  return IN6_IS_ADDR_V4MAPPED(&address) ? std::string(bytes + 12, 4) : std::string(bytes, 16);
}

std::string address_text(std::string_view bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (bytes.size() != 4 && bytes.size() != 16) return {};
  ::inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
  return text.data();
}

bool in_range(std::string_view address, std::string_view range) {
  const auto [first, length] = cut(range, '/');
  const auto bytes = address_bytes(address);
  const auto base = address_bytes(first);
  const auto bits = parse_integer<size_t>(length);
  if (!bytes || !base || !bits || bytes->size() != base->size() || *bits > base->size() * 8) {
    return false;
  }
  for (size_t bit = 0; bit < *bits; ++bit) {
    if ((((*bytes)[bit / 8] ^ (*base)[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

AddressScope scope_of(std::string_view address) {
  const auto embedded_at = [&](size_t offset) {
    return scope_of(address_text(address_bytes(address)->substr(offset, 4)));
  };
  if (in_range(address, "64:ff9b::/96")) return embedded_at(12);
  if (in_range(address, "2002::/16")) return embedded_at(2);
  for (const auto& [range, scope] : ranges) {
    if (in_range(address, range)) return scope;
  }
  return AddressScope::special;
}

bool is_loopback_host(std::string_view host) {
  return host == "localhost" || host == "::1" || in_range(host, "127.0.0.0/8");
}

}  // namespace mayfly
