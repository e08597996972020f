#include "review/weakening/test_definitions.h"

#include <algorithm>

#include "os/text.h"
#include "review/weakening/inline_regions.h"
#include "review/weakening/pattern.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_decorator_lines = 300;

// Each begins a line. Its first group is a function's name, or its second a title.
const Pattern& definition_pattern(Language language) {
  static const Pattern python(R"((?m)^[ \t]*(?:async )?def (test\w*))");
  static const Pattern rust(R"(#\[[\w:]*test[^#{]*(?:#\[[^#{]*)*?\bfn (\w+))");
  static const Pattern go(R"((?m)^func (?:\([^()\n]*\) )?((?:Test|Example|Fuzz)\w*))");
  static const Pattern java(R"((?m)^[ \t]*(?:@\w+ +)*(?:public )?(?:void|fun) +(\w+) *\()");
  static const Pattern titled(
      R"((?m)^[ \t]*(?:(?:(?:TYPED_)?TEST\w*\( *\w+, *|def |add_test\( *NAME |(?:static )?(?:void|int) )(\w+)|)"
      R"((?:await |t\.)?(?:it|test|specify|example|scenario|@test|TEST_CASE|SCENARIO)(?:\.\w+)*[ (]\s*)"
      R"(("[^"\n]*"|'[^'\n]*'|`[^`\n]*`)))");
  switch (language) {
    case Language::python: return python;
    case Language::rust: return rust;
    case Language::go: return go;
    case Language::java: return java;
    default: return titled;
  }
}

// The first line of the decorators above `line`, which begin no earlier than the offset `limit`.
size_t decorated_from(const SourceText& source, size_t line, size_t limit) {
  size_t first = line;
  for (size_t above = line; above > 0 && line - above < max_decorator_lines;) {
    if (source.line(--above).begin < limit) break;
    if (source.parent(above) != source.parent(line) || source.code_line(above).empty()) continue;
    const std::string_view text = source.code_line(above);
    if (!text.starts_with('@') && !text.starts_with("#[")) break;
    first = above;
  }
  return first;
}

}  // namespace

std::vector<TestDefinition> test_definitions(const SourceText& source) {
  std::vector<TestDefinition> definitions;
  const std::string_view code = source.code();
  size_t from = 0;
  while (const std::optional<Match> match =
             definition_pattern(source.language()).find(code, from)) {
    const auto [whole, function, title] = *match;
    const size_t begin = offset_in(code, whole);
    const size_t first = source.line_at(begin);
    const size_t last = source.line_at(begin + whole.size() - 1);
    const Span span{source.line(decorated_from(source, first, from)).begin,
                    source.line(std::max(source.block_end(first), source.block_end(last))).end};
    definitions.push_back(
        {std::string(title.empty() ? function : title.substr(1, title.size() - 2)), span});
    from = span.end;
  }
  for (const InlineRegion& region : inline_regions(source)) {
    if (region.is_documentation && !region.test_lines.empty()) {
      definitions.push_back({region.name, region.span, true});
    }
  }
  return definitions;
}

std::string_view test_function(std::string_view name) {
  static const Pattern with_parameters(R"(^([\w.:]+)(?:[\[(/]| [\[(]))");
  static const Pattern numbered_case(R"(^(.+)::case_\d+\w*$)");
  if (const std::optional<Match> match = numbered_case.find(name)) return (*match)[1];
  const std::optional<Match> match = with_parameters.find(name);
  return match ? (*match)[1] : name;
}

std::vector<std::string_view> definition_names(std::string_view name) {
  const std::string_view function = test_function(name);
  return {name, function, function.substr(function.find_last_of(".: ") + 1)};
}

}  // namespace mayfly::review::weakening
