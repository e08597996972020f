#include "review/private_keys.h"

#include <algorithm>

#include "review/token_formats.h"

namespace mayfly::review {
namespace {

constexpr size_t max_key_size = 32 * 1024;
constexpr size_t max_header_size = 64;
constexpr size_t min_full_line = 48;

// What may stand before the first line, such as an encrypted key's headers, and between two.
constexpr size_t max_first_gap = 256;
constexpr size_t max_later_gap = 64;

// Nothing if it is not a private key's.
std::optional<size_t> header_size(std::string_view text) {
  if (text.starts_with(private_key_openings.back())) return private_key_openings.back().size();
  const size_t dashes = text.substr(0, max_header_size).find("-----", 1);
  if (dashes == std::string_view::npos) return std::nullopt;
  const std::string_view label = text.substr(0, dashes);
  if (!label.ends_with("PRIVATE KEY") && !label.ends_with("PRIVATE KEY BLOCK")) return std::nullopt;
  return dashes + 5;
}

// Some writers of JSON escape each slash.
size_t line_size(std::string_view text) {
  size_t size = run_of(Alphabet::base64, text);
  while (text.substr(size).starts_with("\\/"))
    size += 1 + run_of(Alphabet::base64, text.substr(size + 1));
  return size;
}

}  // namespace

KeyText read_private_key(std::string_view text) {
  KeyText key;
  const std::optional<size_t> start = header_size(text);
  if (!start) return key;
  const bool is_cut = text.size() > max_key_size;
  text = text.substr(0, max_key_size);

  size_t last_end = *start;
  for (size_t at = *start; at - last_end <= (key.lines.empty() ? max_first_gap : max_later_gap);) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("-----") || rest.starts_with("Private-MAC")) break;
    const std::string_view line = rest.substr(0, line_size(rest));
    const bool is_last = line.size() == rest.size() || rest.substr(line.size()) == "\\";
    if (is_last && !is_cut) key.open_from = at;

    // The last line is short. It is told from a word by following a full one.
    const bool ends_the_key = !key.lines.empty() && key.lines.back().size() >= min_full_line;
    const bool is_full = line.size() >= min_full_line &&
                         (!key.lines.empty() || looks_random(Alphabet::base64, line));
    if (is_full || (ends_the_key && line.size() > 1 && line != "//")) {
      key.lines.push_back(line);
      last_end = at + line.size();
    }
    if (is_last) break;
    at += line.empty() && rest[0] == '\\' && rest[1] != '\\' ? 2 : std::max<size_t>(line.size(), 1);
  }
  return key;
}

}  // namespace mayfly::review
