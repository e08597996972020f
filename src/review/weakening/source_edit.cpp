#include "review/weakening/source_edit.h"

#include <algorithm>

#include <fmt/format.h>

#include "review/weakening/inline_regions.h"
#include "review/weakening/line_changes.h"
#include "review/weakening/pattern.h"
#include "review/weakening/test_files.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_evidence_size = 160;

SourceText without_inline_tests(std::string_view path, std::string_view text) {
  SourceText source(path, text);
  if (source.language() != Language::rust) return source;
  for (const InlineRegion& region : inline_regions(source)) {
    // A macro for tests only can take the place of an assertion in all of them.
    if (!region.key.starts_with("macro_rules!")) source.hide(region.span);
  }
  return source;
}

bool is_read_as_source(const FileEdit& file) {
  if (file.status != ChangeKind::added && is_test_file(file.path)) return false;
  return language_of(file.path) != Language::other || file.after.starts_with("#!");
}

}  // namespace

bool SourceEdit::adds_any_of(size_t first_line, size_t last_line) const {
  const auto found = std::ranges::lower_bound(added, first_line);
  return found != added.end() && *found <= last_line;
}

Finding SourceEdit::finding(size_t line, std::string_view rule, std::string_view what) const {
  const std::string_view text = trim(after.line(line).of(after.raw()));
  const std::string evidence = printable(text.substr(0, max_evidence_size + 1));
  return {.path = file.path,
          .message = fmt::format("{}: `{}`", what, shortened(evidence, max_evidence_size)),
          .line = line + 1,
          .rule = std::string(rule)};
}

void for_each_source_edit(const WorkDiff& diff,
                          const std::function<void(const SourceEdit&)>& visit) {
  LinePool removed;
  for (const FileEdit& file : diff.edits) {
    if (file.before.empty() || !is_read_as_source(file)) continue;
    const std::vector<std::string_view> before = trimmed_lines(file.before);
    for (const size_t line : lines_only_in(before, trimmed_lines(file.after)))
      removed.add(before[line]);
  }
  for (const FileEdit& file : diff.edits) {
    if (!is_read_as_source(file)) continue;
    const std::vector<std::string_view> after = trimmed_lines(file.after);
    std::vector<size_t> added = lines_only_in(after, trimmed_lines(file.before));
    std::erase_if(added, [&](size_t line) { return removed.take(after[line]); });
    if (added.empty()) continue;
    visit({file, is_test_file(file.path), without_inline_tests(file.path, file.before),
           without_inline_tests(file.path, file.after), std::move(added)});
  }
}

}  // namespace mayfly::review::weakening
