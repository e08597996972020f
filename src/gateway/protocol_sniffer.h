// Tells from a client's first bytes what it speaks and, for TLS, which server it asks for.

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mayfly::gateway {

// The protocol is always decided within this many bytes.
constexpr size_t max_sniffed_size = 32 * 1024;

struct SniffedProtocol {
  enum class Kind { undecided, tls, http1, http2, other, malformed };

  Kind kind = Kind::undecided;
  std::optional<std::string> server_name;  // As the TLS hello has it.

  bool operator==(const SniffedProtocol&) const = default;
};

// Once the kind is decided, further bytes do not change it.
SniffedProtocol sniff_protocol(std::string_view bytes);

// The same for the first bytes inside TLS. Here `other` is only what not even a lenient web server
// could take for a request, since such a request could name another site.
SniffedProtocol sniff_decrypted_protocol(std::string_view bytes);

}  // namespace mayfly::gateway
