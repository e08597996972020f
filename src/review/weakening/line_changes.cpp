#include "review/weakening/line_changes.h"

#include <algorithm>

#include "os/text.h"

namespace mayfly::review::weakening {

std::vector<std::string_view> trimmed_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const auto [line, rest] = cut(text, '\n');
    lines.push_back(trim(line));
    text = rest;
  }
  return lines;
}

bool LinePool::take(std::string_view line) {
  const auto found = counts_.find(line);
  if (found == counts_.end() || found->second == 0) return false;
  --found->second;
  return true;
}

std::vector<size_t> lines_only_in(const std::vector<std::string_view>& text,
                                  const std::vector<std::string_view>& other) {
  // Leaving out the common ends puts the change on the right one of several equal lines.
  const size_t shorter = std::min(text.size(), other.size());
  size_t head = 0;
  while (head < shorter && text[head] == other[head]) ++head;
  size_t tail = 0;
  while (head + tail < shorter && text[text.size() - 1 - tail] == other[other.size() - 1 - tail]) {
    ++tail;
  }
  LinePool pool;
  for (size_t index = head; index + tail < other.size(); ++index) pool.add(other[index]);
  std::vector<size_t> indexes;
  for (size_t index = head; index + tail < text.size(); ++index) {
    if (!text[index].empty() && !pool.take(text[index])) indexes.push_back(index);
  }
  return indexes;
}

}  // namespace mayfly::review::weakening
