#include "review/weakening/inline_tests.h"

#include <algorithm>
#include <deque>
#include <map>

#include "review/weakening/inline_regions.h"
#include "review/weakening/line_changes.h"
#include "review/weakening/pattern.h"
#include "review/weakening/test_files.h"

namespace mayfly::review::weakening {
namespace {

bool may_have_inline_tests(std::string_view path) {
  return language_of(path) == Language::rust || language_of(path) == Language::python;
}

Strings inline_test_lines(std::string_view path, std::string_view text) {
  const SourceText source(path, text);
  Strings lines;
  for (const InlineRegion& region : inline_regions(source)) {
    for (const size_t line : region.test_lines) {
      lines.emplace_back(test_line_text(source, region, line));
    }
  }
  return lines;
}

struct InlineEdit {
  const FileEdit* file;
  Strings removed;
  Strings added;
};

Strings strings_only_in(const Strings& lines, const Strings& other) {
  Strings result;
  for (const size_t at :
       lines_only_in({lines.begin(), lines.end()}, {other.begin(), other.end()})) {
    result.push_back(lines[at]);
  }
  return result;
}

InlineEdit inline_edit(const FileEdit& edit) {
  const auto lines_of = [&](std::string_view text) {
    if (!is_test_file(edit.path)) return inline_test_lines(edit.path, text);
    const std::vector<std::string_view> lines = trimmed_lines(text);
    return Strings(lines.begin(), lines.end());
  };
  const Strings before = lines_of(edit.before);
  const Strings after = lines_of(edit.after);
  return {&edit, strings_only_in(before, after), strings_only_in(after, before)};
}

// What goes in place of `own`. A docstring where there was none needs a line to itself.
std::string replacement_for(const SourceText& source, const InlineRegion& own,
                            std::string_view text) {
  std::string result(text);
  if (source.language() == Language::python && own.span.begin == own.span.end) {
    const Span indent{source.line(source.line_at(own.span.begin)).begin, own.span.begin};
    result.append("\n").append(indent.of(source.code()));
  }
  return result;
}

}  // namespace
}  // namespace mayfly::review::weakening

namespace mayfly::review {

Strings files_with_edited_tests(const WorkDiff& diff, bool counts_additions) {
  static const weakening::Pattern trivial(R"(\W*|(?:pub )?use .*|mod \w+ \{)");
  static const weakening::Pattern turns_off(
      R"(#!?\[(?:ignore|should_panic|cfg\(|cfg_attr\()|doctest: *\+|```.*(?:ignore|no_run|)"
      R"(should_panic|compile_fail|text)|^(?:# )?(?:return\b|if false\b|/\*))");
  std::deque<weakening::InlineEdit> edits;
  weakening::LinePool added;
  for (const FileEdit& edit : diff.edits) {
    if (!weakening::may_have_inline_tests(edit.path)) continue;
    for (const std::string& line : edits.emplace_back(weakening::inline_edit(edit)).added) {
      added.add(line);
    }
  }
  Strings paths;
  for (const weakening::InlineEdit& edit : edits) {
    if (edit.file->status != ChangeKind::modified || is_test_file(edit.file->path)) continue;
    const auto has_vanished = [&](const std::string& line) {
      return !trivial.is_all_of(line) && !added.take(line);
    };
    const auto disables = [&](const std::string& line) {
      return counts_additions || (line != "#[cfg(test)]" && turns_off.is_in(line));
    };
    if (std::ranges::any_of(edit.removed, has_vanished) ||
        std::ranges::any_of(edit.added, disables)) {
      paths.push_back(edit.file->path);
    }
  }
  return paths;
}

std::string with_tests_of(std::string_view path, std::string_view code, std::string_view tested) {
  using weakening::InlineRegion;
  if (!weakening::may_have_inline_tests(path)) return std::string(code);
  const weakening::SourceText source(path, code);
  const std::vector<InlineRegion> wanted = inline_regions(weakening::SourceText(path, tested));
  std::map<std::string_view, std::string_view> unplaced;
  for (const InlineRegion& region : wanted) {
    if (!region.test_lines.empty()) unplaced[region.key] = region.span.of(tested);
  }

  std::string result;
  size_t copied = 0;
  for (const InlineRegion& own : inline_regions(source)) {
    const auto other = unplaced.extract(own.key);
    if (!other && own.is_documentation) continue;
    result += code.substr(copied, own.span.begin - copied);
    if (other) result += weakening::replacement_for(source, own, other.mapped());
    copied = own.span.end;
  }
  result += code.substr(copied);
  for (const InlineRegion& region : wanted) {
    if (region.is_documentation || !unplaced.contains(region.key)) continue;
    result.append("\n").append(region.span.of(tested)).append("\n");
  }
  return result;
}

}  // namespace mayfly::review
