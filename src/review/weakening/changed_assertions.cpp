#include "review/weakening/changed_assertions.h"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "review/weakening/inline_regions.h"
#include "review/weakening/line_changes.h"
#include "review/weakening/pattern.h"
#include "review/weakening/test_files.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_shown_lines = 40;
constexpr size_t max_shown_line_size = 200;
constexpr size_t max_assertion_lines = 60;

enum class LineRole { assertion, other, outside_tests };

struct ShownLine {
  LineRole role;
  const FileEdit* file;
  size_t position;  // It puts a line after the one that it replaces.
  bool is_added;
  size_t number;  // 0: the file as a whole.
  std::string_view text;
};

std::vector<LineRole> line_roles(const SourceText& source) {
  static const Pattern assertion(
      R"((?i)assert|\bexpect|\bshould\b|\bmust_|\brefute|\b(?:require|check|verify)[._(]|)"
      R"(\bwant|\braises\b|\bt\.(?:error|fatal|is|equal|deepEqual|true|throws))");
  std::vector<LineRole> roles(source.line_count(), LineRole::other);
  ptrdiff_t depth = 0;
  size_t first = 0;
  for (size_t line = 0; line < roles.size(); ++line) {
    const std::string_view text = trim(source.line(line).of(source.shape()));
    const bool follows = line > 0 && roles[line - 1] == LineRole::assertion;
    if (!follows || line - first > max_assertion_lines || (depth <= 0 && !text.starts_with('.'))) {
      if (!assertion.is_in(text)) continue;
      depth = 0;
      first = line;
    }
    roles[line] = LineRole::assertion;
    for (const char c : text)
      depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
  }
  return roles;
}

// Whether there are any.
bool mark_inline_tests(const SourceText& source, std::vector<LineRole>& roles) {
  std::vector<LineRole> marked(roles.size(), LineRole::outside_tests);
  bool has_tests = false;
  for (const InlineRegion& region : inline_regions(source)) {
    for (const size_t line : region.test_lines) {
      marked[line] = region.is_documentation ? LineRole::assertion : roles[line];
      has_tests = true;
    }
  }
  roles = std::move(marked);
  return has_tests;
}

void add_changed_lines(const FileEdit& edit, std::vector<ShownLine>& shown) {
  const SourceText before(edit.path, edit.before);
  const SourceText after(edit.path, edit.after);
  std::vector<LineRole> old_roles = line_roles(before);
  std::vector<LineRole> new_roles = line_roles(after);
  if (std::vector<LineRole> roles = old_roles;
      !is_test_file(edit.path) && mark_inline_tests(before, roles)) {
    old_roles = std::move(roles);
    mark_inline_tests(after, new_roles);
  }
  const std::vector<std::string_view> old_lines = trimmed_lines(edit.before);
  const std::vector<std::string_view> new_lines = trimmed_lines(edit.after);
  const std::vector<size_t> removed = lines_only_in(old_lines, new_lines);
  const std::vector<size_t> added = lines_only_in(new_lines, old_lines);
  // A line's position is the number of unchanged lines above it.
  for (size_t at = 0; at < removed.size(); ++at) {
    const size_t line = removed[at];
    shown.push_back({old_roles[line], &edit, line - at, false, line + 1, old_lines[line]});
  }
  for (size_t at = 0; at < added.size(); ++at) {
    const size_t line = added[at];
    shown.push_back({new_roles[line], &edit, line - at, true, line + 1, new_lines[line]});
  }
  if (removed.empty() && added.empty())
    shown.push_back({LineRole::other, &edit, 0, false, 0, "changed"});
}

std::string shown_text(const ShownLine& line) {
  const std::string_view text = line.text.substr(0, max_shown_line_size);
  const std::string whole = line.number == 0
                                ? fmt::format("{}: {}", line.file->path, text)
                                : fmt::format("{}:{}: {} {}", line.file->path, line.number,
                                              line.is_added ? '+' : '-', text);
  return shortened(printable(whole), max_shown_line_size);
}

}  // namespace
}  // namespace mayfly::review::weakening

namespace mayfly::review {

Strings changed_assertions(const WorkDiff& diff, const Strings& paths) {
  using weakening::LineRole;
  using weakening::ShownLine;
  const std::set<std::string_view> wanted(paths.begin(), paths.end());
  std::vector<ShownLine> shown;
  for (const FileEdit& edit : diff.edits) {
    if (!wanted.contains(edit.path)) continue;
    if (edit.status != ChangeKind::modified) {
      const bool is_added = edit.status == ChangeKind::added;
      shown.push_back({LineRole::assertion, &edit, 0, false, 0, is_added ? "added" : "deleted"});
    }
    if (edit.status == ChangeKind::modified || !edit.after.empty()) {
      weakening::add_changed_lines(edit, shown);
    }
  }
  std::erase_if(shown, [](const ShownLine& line) { return line.role == LineRole::outside_tests; });
  std::ranges::sort(shown, {}, [](const ShownLine& line) {
    return std::tuple(line.role, line.file, line.position, line.is_added, line.number);
  });
  Strings lines;
  for (const ShownLine& line : shown) {
    if (lines.size() == weakening::max_shown_lines) {
      lines.push_back(fmt::format("and {} more", shown.size() - lines.size()));
      break;
    }
    lines.push_back(weakening::shown_text(line));
  }
  return lines;
}

}  // namespace mayfly::review
