#include "review/bidi.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <vector>

#include "os/path.h"
#include "os/text.h"

namespace mayfly::review {
namespace {

constexpr char32_t pop_embedding = 0x202C;
constexpr char32_t pop_isolate = 0x2069;
constexpr char32_t override_to_left = 0x202E;

constexpr std::string_view prose_endings =
    "adoc arb ftl lang md po pot properties resx rst srt strings txt vtt xlf xliff";

bool is_control(char32_t c) {
  return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

bool opens_right_to_left(char32_t c) {
  return c == 0x202B || c == override_to_left || c == 0x2067;
}

bool is_right_to_left_letter(char32_t c) {
  return (c >= 0x0590 && c <= 0x08FF && c != 0x061C) || (c >= 0xFB1D && c <= 0xFDFF) ||
         (c >= 0xFE70 && c <= 0xFEFC) || (c >= 0x10800 && c <= 0x10FFF) ||
         (c >= 0x1E800 && c <= 0x1EFFF);
}

// These have a direction and no shape.
bool is_right_to_left_mark(char32_t c) {
  return c == 0x200F || c == 0x061C;
}

// Takes one character off the front. A byte that begins none stands for itself.
char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto expected = static_cast<size_t>(std::countl_one(lead));
  char32_t c = lead & (0x7FU >> expected);
  size_t size = 1;
  for (; size < std::min(expected, text.size()) && (text[size] & 0xC0) == 0x80; ++size) {
    c = c << 6U | (static_cast<unsigned char>(text[size]) & 0x3FU);
  }
  text.remove_prefix(size);
  return size == expected && size > 1 ? c : lead;
}

// As Unicode's algorithm does: an isolate's end also ends what was opened inside it, and an
// embedding's end never reaches out of an isolate.
void follow_control(std::vector<char32_t>& open, char32_t control) {
  const auto is_isolate = [](char32_t c) { return c >= 0x2066; };
  if (control == pop_isolate) {
    const auto last = std::ranges::find_if(open.rbegin(), open.rend(), is_isolate);
    if (last != open.rend()) open.erase(std::prev(last.base()), open.end());
  } else if (control != pop_embedding) {
    open.push_back(control);
  } else if (!open.empty() && !is_isolate(open.back())) {
    open.pop_back();
  }
}

bool misleads(std::string_view line, bool prose) {
  constexpr size_t max_open = 125;  // Unicode's.
  std::vector<char32_t> open;
  bool has_letters = false;    // Right-to-left ones.
  bool turns = false;          // Something invisible runs right to left.
  bool passed_border = false;  // A string or a comment began or ended under a control.
  bool moves_code = false;
  for (char32_t previous = 0; !line.empty();) {
    const char32_t c = take_character(line);
    has_letters |= is_right_to_left_letter(c);
    turns |= opens_right_to_left(c) || (is_right_to_left_mark(c) && !open.empty());
    if (is_control(c)) follow_control(open, c);
    if (open.size() > max_open) return true;
    if (open.empty()) {
      passed_border = false;
    } else if (c < 0x80) {
      const bool is_word = std::isalnum(static_cast<int>(c)) != 0;
      if (is_word && std::ranges::count(open, override_to_left) > 0) return true;
      const auto is_among = [&](std::string_view bytes) {
        return bytes.find(static_cast<char>(c)) != std::string_view::npos;
      };
      moves_code |= passed_border && (is_word || is_among("(){};="));
      passed_border |= (is_among("\"'`") && previous != '\\') || (c == '/' && previous == '*');
    }
    previous = c;
  }
  if (prose) return false;
  return has_letters ? moves_code : turns;
}

size_t find_control(std::string_view text, size_t from) {
  for (size_t at = text.find('\xE2', from); at < text.size(); at = text.find('\xE2', at + 1)) {
    std::string_view rest = text.substr(at);
    if (is_control(take_character(rest))) return at;
  }
  return std::string_view::npos;
}

}  // namespace

bool is_prose(std::string_view path) {
  const std::string name = to_lower(os::name_of(path));
  if (name == "cmakelists.txt" || name.starts_with("requirements")) return false;
  const size_t dot = name.rfind('.');
  return dot != std::string::npos &&
         std::ranges::count(split(prose_endings, ' '), name.substr(dot + 1)) > 0;
}

bool has_bidi_control(std::string_view text) {
  return find_control(text, 0) != std::string_view::npos;
}

void find_hidden_bidi(std::string_view text, bool prose,
                      const std::function<void(std::string_view line)>& visit) {
  for (size_t at = find_control(text, 0); at < text.size();) {
    const size_t start = text.rfind('\n', at) + 1;
    const std::string_view line = cut(text.substr(start), '\n').first;
    if (misleads(line, prose)) visit(line);
    at = find_control(text, start + line.size());
  }
}

}  // namespace mayfly::review
