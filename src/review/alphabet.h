// The character classes that tokens are made of.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace mayfly::review {

enum class Alphabet : uint8_t {
  hex = 1U << 0U,
  upper = 1U << 1U,  // With digits.
  alphanumeric = 1U << 2U,
  word = 1U << 3U,    // And "_".
  url = 1U << 4U,     // And "-".
  dotted = 1U << 5U,  // And ".".
  base64 = 1U << 6U,
};

// The length of the beginning of `text` that is all in `alphabet`.
size_t run_of(Alphabet alphabet, std::string_view text);

}  // namespace mayfly::review
