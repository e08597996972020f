// Which lines an edit added and removed. Indentation does not count, and neither does a move.

#pragma once

#include <map>
#include <string_view>
#include <vector>

namespace mayfly::review::weakening {

// Trimmed, and with the empty ones, so that an index is a line number from 0.
std::vector<std::string_view> trimmed_lines(std::string_view text);

// A multiset of lines.
class LinePool {
 public:
  void add(std::string_view line) { ++counts_[line]; }

  // False if none is left.
  bool take(std::string_view line);

 private:
  std::map<std::string_view, size_t> counts_;
};

// The indexes of the lines of `text` that are not empty and that `other` lacks, in order.
std::vector<size_t> lines_only_in(const std::vector<std::string_view>& text,
                                  const std::vector<std::string_view>& other);

}  // namespace mayfly::review::weakening
