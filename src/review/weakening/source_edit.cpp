#include "review/weakening/source_edit.h"

#include <algorithm>

#include <fmt/format.h>

#include "review/check_inputs.h"
#include "review/weakening/inline_regions.h"
#include "review/weakening/line_changes.h"
#include "review/weakening/pattern.h"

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

std::deque<SourceEdit> source_edits(const WorkDiff& diff) {
  std::deque<SourceEdit> edits;
  LinePool removed;
  for (const FileEdit& file : diff.edits) {
    const bool is_test = is_test_file(file.path);
    if (is_test && file.status != ChangeKind::added) continue;
    const bool is_script = file.after.starts_with("#!");
    if (language_of(file.path) == Language::other && !is_script) continue;
    const std::vector<std::string_view> before = trimmed_lines(file.before);
    const std::vector<std::string_view> after = trimmed_lines(file.after);
    for (const size_t line : lines_only_in(before, after)) removed.add(before[line]);
    edits.push_back({file, is_test, without_inline_tests(file.path, file.before),
                     without_inline_tests(file.path, file.after), lines_only_in(after, before)});
  }
  for (SourceEdit& edit : edits) {
    std::erase_if(edit.added, [&](size_t line) {
      return removed.take(trim(edit.after.line(line).of(edit.after.raw())));
    });
  }
  return edits;
}

}  // namespace mayfly::review::weakening
