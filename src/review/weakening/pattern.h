// A constant regular expression over bytes. It is compiled at its first use, so that a table of
// them costs nothing when the program starts.

#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <re2/re2.h>

namespace mayfly::review::weakening {

// The whole match, then its first groups. A group that took no part is empty.
using Match = std::array<std::string_view, 3>;

class Pattern {
 public:
  constexpr Pattern(const char* regex) : compiled_{regex, RE2::Latin1} {}

  bool is_in(std::string_view text) const;
  bool is_all_of(std::string_view text) const;
  std::optional<Match> find(std::string_view text, size_t from = 0) const;
  std::vector<Match> find_all(std::string_view text) const;
  std::string replace(std::string_view text, const char* replacement) const;

 private:
  re2::LazyRE2 compiled_;
};

// Where `part`, which is a view of `text`, begins.
inline size_t offset_in(std::string_view text, std::string_view part) {
  return static_cast<size_t>(part.data() - text.data());
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Whether `word` is one of the space-separated `words`.
bool is_one_of(std::string_view word, std::string_view words);

}  // namespace mayfly::review::weakening
