#include "review/weakening/pattern.h"

#include <algorithm>

namespace mayfly::review::weakening {

bool Pattern::is_in(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, *compiled_);
}

bool Pattern::is_all_of(std::string_view text) const {
  return RE2::FullMatch({text.data(), text.size()}, *compiled_);
}

std::optional<Match> Pattern::find(std::string_view text, size_t from) const {
  std::array<re2::StringPiece, 3> groups;
  const int count = std::clamp(compiled_->NumberOfCapturingGroups() + 1, 1, 3);
  if (from > text.size() || !compiled_->Match({text.data(), text.size()}, from, text.size(),
                                              RE2::UNANCHORED, groups.data(), count)) {
    return std::nullopt;
  }
  Match match;
  for (size_t at = 0; at < match.size(); ++at) match[at] = {groups[at].data(), groups[at].size()};
  return match;
}

std::vector<Match> Pattern::find_all(std::string_view text) const {
  std::vector<Match> matches;
  size_t from = 0;
  while (const std::optional<Match> match = find(text, from)) {
    matches.push_back(*match);
    from = offset_in(text, (*match)[0]) + std::max<size_t>((*match)[0].size(), 1);
  }
  return matches;
}

std::string Pattern::replace(std::string_view text, const char* replacement) const {
  std::string result(text);
  RE2::GlobalReplace(&result, *compiled_, replacement);
  return result;
}

bool is_one_of(std::string_view word, std::string_view words) {
  if (word.empty() || word.size() > words.size()) return false;
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) {
      return !contains(word, " ");
    }
  }
  return false;
}

}  // namespace mayfly::review::weakening
