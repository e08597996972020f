#include "review/alphabet.h"

#include <algorithm>
#include <array>

namespace mayfly::review {
namespace {

// For each byte, the alphabets that have it.
constexpr std::array<uint8_t, 256> memberships = [] {
  using enum Alphabet;
  std::array<uint8_t, 256> table{};
  const auto add = [&](std::string_view bytes, std::initializer_list<Alphabet> alphabets) {
    for (const char byte : bytes) {
      for (const Alphabet one : alphabets)
        table[static_cast<uint8_t>(byte)] |= static_cast<uint8_t>(one);
    }
  };
  add("0123456789abcdef", {hex});
  add("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", {upper, alphanumeric, word, url, dotted, base64});
  add("abcdefghijklmnopqrstuvwxyz", {alphanumeric, word, url, dotted, base64});
  add("_", {word, url, dotted});
  add("-", {url, dotted});
  add(".", {dotted});
  add("+/", {base64});
  return table;
}();

}  // namespace

size_t run_of(Alphabet alphabet, std::string_view text) {
  const auto is_in = [&](char c) {
    return (memberships[static_cast<uint8_t>(c)] & static_cast<uint8_t>(alphabet)) != 0;
  };
  return static_cast<size_t>(std::ranges::find_if_not(text, is_in) - text.begin());
}

}  // namespace mayfly::review
