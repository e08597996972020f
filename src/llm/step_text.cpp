#include "llm/step_text.h"

#include <algorithm>
#include <array>

#include "os/text.h"

namespace mayfly::llm {
namespace {

constexpr size_t gist_end_size = 400;
constexpr size_t min_key_size = 20;

constexpr std::string_view digits = "0123456789";

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_word_byte(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// The word at the start of `text`, which may also hold the bytes of `also`.
std::string_view leading_word(std::string_view text, std::string_view also = {}) {
  const auto* end = std::ranges::find_if_not(
      text, [&](char c) { return is_word_byte(c) || also.find(c) != std::string_view::npos; });
  return {text.begin(), end};
}

bool has_digit(std::string_view word) {
  return word.find_first_of(digits) != std::string_view::npos;
}

// A number, or a piece of a hash or a UUID.
bool is_numeral(std::string_view word) {
  return is_digit(word.front()) ||
         (word.size() >= 4 && word.find_first_not_of("0123456789abcdef") == std::string_view::npos);
}

// The size of the duration that `text` starts with, or zero.
size_t timing_size(std::string_view text) {
  static constexpr auto units = std::to_array<std::string_view>(
      {"ns", "us", "\xC2\xB5s", "ms", "s", "sec", "secs", "second", "seconds"});
  if (!is_digit(text.front())) return 0;
  size_t size = std::min(text.find_first_not_of("0123456789."), text.size());
  if (text.substr(size).starts_with(' ')) ++size;
  const std::string_view unit = leading_word(text.substr(size));
  return std::ranges::count(units, unit) > 0 ? size + unit.size() : 0;
}

}  // namespace

std::string without_timings(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const size_t timing = timing_size(text);
    const size_t size = timing > 0 ? timing : std::max<size_t>(leading_word(text).size(), 1);
    plain += timing > 0 ? "#" : text.substr(0, size);
    text.remove_prefix(size);
  }
  return plain;
}

std::string normalized_words(std::string_view text) {
  // A result may be JSON, with its line feeds escaped.
  const std::string plain = without_timings(replace_all(text, "\\n", "\n"));
  std::string gist;
  for (std::string_view rest = plain; !rest.empty();) {
    std::string_view word = leading_word(rest);
    const bool temporary = word.starts_with("tmp");
    if (temporary) word = leading_word(rest, word == "tmp" ? "./-" : ".-");
    if (temporary || (!word.empty() && is_numeral(word))) {
      if (!gist.ends_with("# ")) gist += "# ";
    } else if (!word.empty()) {
      gist.append(word).push_back(' ');
    }
    rest.remove_prefix(std::max<size_t>(word.size(), 1));
  }
  if (gist.size() > 2 * gist_end_size) gist.erase(gist_end_size, gist.size() - 2 * gist_end_size);
  return gist;
}

bool is_silent(std::string_view gist) {
  static const std::vector<std::string_view> wrapping = split(
      "# bash chunk code command completed count duration empty error exit seconds "
      "exited failed group id metadata no none original output pgid process script signal status "
      "stderr stdout time token wall with",
      ' ');
  const std::string lower = replace_all(to_lower(gist), "_", " ");
  return std::ranges::all_of(split(lower, ' '), [](std::string_view word) {
    return std::ranges::count(wrapping, word) > 0;
  });
}

std::string_view error_line(std::string_view result) {
  std::string_view last = result;
  for (const std::string_view line : split(result, '\n')) {
    if (is_silent(normalized_words(line))) continue;
    const std::string lower = to_lower(line);
    if (lower.find("error") != std::string::npos) return line;
    last = line;
  }
  return last;
}

std::string excerpt(std::string_view text, size_t limit) {
  std::string line;
  for (text = trim(text); !text.empty();) {
    const std::string_view word = leading_word(text, "-+");
    if (text.front() == ' ' || text.front() == '\n' || text.front() == '\t') {
      if (!line.ends_with(' ')) line += ' ';
    } else if (word.size() >= min_key_size && has_digit(word)) {
      line += "***";
    } else {
      line += word.empty() ? text.substr(0, 1) : word;
    }
    text.remove_prefix(std::max<size_t>(word.size(), 1));
  }
  return shortened(printable(line), limit);
}

}  // namespace mayfly::llm
