// Tells from a client's first bytes what it speaks and, for TLS, which server it asks for.

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mayfly::gateway {

// No opening is still undecided at this size.
constexpr size_t max_opening_size = 32 * 1024;

struct Opening {
  enum class Kind { undecided, tls, http1, http2, other, malformed };

  Kind kind = Kind::undecided;
  std::optional<std::string> server_name;  // As the TLS hello has it.

  bool operator==(const Opening&) const = default;
};

// Once the kind is decided, further bytes do not change it.
Opening read_opening(std::string_view bytes);

// The same for the first bytes inside TLS. Here `other` is only what not even a lenient web server
// could take for a request, since such a request could name another site.
Opening read_decrypted_opening(std::string_view bytes);

}  // namespace mayfly::gateway
