#include "workspace/apply/change_trace.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "os/text.h"

namespace mayfly::workspace {
namespace {

struct Occurrences {
  int64_t before = 0;
  int64_t after = 0;
  int64_t now = 0;
};

struct LineCounts {
  std::map<std::string_view, Occurrences> lines;
  std::map<std::pair<std::string_view, std::string_view>, Occurrences> neighbours;

  void count(std::string_view text, int64_t Occurrences::* version) {
    constexpr std::string_view edge = "\n";  // Of the file; no line is equal to it.
    std::string_view previous = edge;
    ++(lines[edge].*version);
    while (!text.empty()) {
      const auto [line, rest] = cut(text, '\n');
      ++(lines[line].*version);
      ++(neighbours[{previous, line}].*version);
      previous = line;
      text = rest;
    }
    ++(neighbours[{previous, edge}].*version);
  }
};

// Positive for what the change added or removed that still is so, negative for the rest.
int64_t votes_for_change(const Occurrences& seen) {
  const int64_t direction = seen.after < seen.before ? -1 : 1;
  const int64_t changed = (seen.after - seen.before) * direction;
  const int64_t kept = std::clamp<int64_t>((seen.now - seen.before) * direction, 0, changed);
  return kept - (changed - kept);
}

}  // namespace

ChangeTrace trace_change(std::string_view before, std::string_view after, std::string_view now) {
  if (now == after) return ChangeTrace::kept;
  LineCounts counts;
  counts.count(before, &Occurrences::before);
  counts.count(after, &Occurrences::after);
  counts.count(now, &Occurrences::now);

  int64_t votes = 0;
  bool is_any_kept = false;
  for (const auto& [line, seen] : counts.lines) {
    const int64_t own = votes_for_change(seen);
    votes += own;
    is_any_kept = is_any_kept || own > 0;
  }
  if (votes > 0) return ChangeTrace::kept;
  if (votes == 0 && is_any_kept) return ChangeTrace::rewritten;

  // Inserted lines that were reworded leave one trace: the lines around them are still apart.
  int64_t apart = 0;
  for (const auto& [pair, seen] : counts.neighbours) {
    const auto remains = [&](std::string_view line) {
      return counts.lines.at(line).now >= counts.lines.at(line).before;
    };
    if (seen.after < seen.before && remains(pair.first) && remains(pair.second))
      apart += votes_for_change(seen);
  }
  return apart > 0 ? ChangeTrace::rewritten : ChangeTrace::none;
}

}  // namespace mayfly::workspace
