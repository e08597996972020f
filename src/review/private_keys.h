// Reads a private key in PEM, OpenSSH, OpenPGP or PuTTY form, however it is quoted, indented or
// commented out. A header with no key under it, as a parser's source has, is none.

#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

namespace mayfly::review {

inline constexpr std::array<std::string_view, 2> private_key_openings{"-----BEGIN ",
                                                                      "Private-Lines: "};

struct KeyText {
  std::vector<std::string_view> lines;  // The base64 alone. Empty if this is no private key.

  // Set if the text ended before the key did: where its unfinished line begins.
  std::optional<size_t> open_from;
};

// `text` begins with one of the openings.
KeyText read_private_key(std::string_view text);

}  // namespace mayfly::review
