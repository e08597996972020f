// Small operations on byte strings. Case means ASCII case.

#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mayfly {

using Strings = std::vector<std::string>;

// The non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

// What stands before and after the first separator; without one, all stands before.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);

std::string joined(const Strings& parts, std::string_view separator);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// Nothing unless the whole text is one number that fits.
template <class T>
std::optional<T> parse_integer(std::string_view text, int base = 10) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

// Makes untrusted text safe on one line of a terminal or a commit message. Control characters,
// bidirectional controls and bytes that are not UTF-8 become backslash escapes.
std::string printable(std::string_view text);

// As printable, but line feeds and tabs stay.
std::string printable_lines(std::string_view text);

// What a program printed, for reading: without its terminal escape sequences and carriage returns,
// and otherwise as printable_lines.
std::string plain_output(std::string_view text);

// Escapes only the bytes that are not UTF-8, as JSON and TOML need.
std::string valid_utf8(std::string_view text);

// At most `limit` bytes, cut between characters, with "..." for what is left out.
std::string shortened(std::string_view text, size_t limit);

// As one word of a POSIX shell, quoted only if it has to be.
std::string shell_quoted(std::string_view word);

// "1 file", "2 files".
std::string counted(uint64_t count, std::string_view noun);

}  // namespace mayfly
