#include "review/weakening/inline_regions.h"

#include <algorithm>
#include <map>

#include "os/text.h"
#include "review/weakening/pattern.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_scope_size = 200;

std::string_view raw_line(const SourceText& source, size_t line) {
  return trim(source.line(line).of(source.raw()));
}

// The `impl` or `class` around a line, to tell methods of one name apart.
std::string scope_of(const SourceText& source, size_t line) {
  const std::optional<size_t> parent = source.parent(line);
  if (!parent) return "";
  const std::string_view header = source.line(*parent).of(source.code()).substr(0, max_scope_size);
  return std::string(trim(header.substr(0, header.find_first_of("({"))));
}

// Past the `;` or the closing brace of the Rust item that starts at `at`.
size_t rust_item_end(std::string_view shape, size_t at) {
  for (int depth = 0; at < shape.size(); ++at) {
    const char c = shape[at];
    if (c == '{' || c == '[' || c == '(') ++depth;
    if (c == '}' || c == ']' || c == ')') --depth;
    if (depth < 0) return at;
    if (depth == 0 && (c == '}' || c == ';')) return at + 1;
  }
  return at;
}

InlineRegion rust_documentation(const SourceText& source, size_t first, size_t end) {
  static const Pattern prose_fence(R"(```\s*(?:toml|json|sh|bash|console|yaml)\b)");
  InlineRegion region{.span = {source.line(first).begin, source.line(end).begin},
                      .is_documentation = true};
  bool is_fenced = false;
  bool is_example = false;
  for (size_t line = first; line < end; ++line) {
    const bool is_fence = contains(raw_line(source, line), "```");
    if (is_fence) is_fenced = !is_fenced;
    if (is_fence && is_fenced) is_example = !prose_fence.is_in(raw_line(source, line));
    if (is_fenced && is_example) region.test_lines.push_back(line);
  }
  return region;
}

// The comment that ends above `line`, and begins no earlier than the offset `limit`.
InlineRegion rust_documentation_above(const SourceText& source, size_t line, size_t limit) {
  size_t first = line;
  while (first > 0 && source.line(first - 1).begin >= limit &&
         raw_line(source, first - 1).starts_with("///")) {
    --first;
  }
  return rust_documentation(source, first, line);
}

InlineRegion rust_module_documentation(const SourceText& source) {
  const auto is_inner = [&](size_t line) { return raw_line(source, line).starts_with("//!"); };
  size_t first = 0;
  while (first + 1 < source.line_count() && !is_inner(first)) ++first;
  if (!is_inner(first)) first = 0;
  size_t end = first;
  while (end + 1 < source.line_count() && is_inner(end)) ++end;
  const bool is_in_item = contains(source.shape().substr(0, source.line(first).begin), "{");
  return is_in_item ? rust_documentation(source, 0, 0) : rust_documentation(source, first, end);
}

std::vector<InlineRegion> rust_regions(const SourceText& source) {
  // Its attributes, then what it is and its name.
  static const Pattern item(
      R"((?m)((?:#\[[^#]*?\]\s*)+|^[ \t]*)(?:pub(?:\([\w :]*\))? +)?(?:(?:async|unsafe|const) +)*)"
      R"(((?:fn|mod|struct|enum|trait|type|const|static|macro_rules!) +\w+|use +[\w:]+|impl\b[\w <>:,']*))");
  static const Pattern test_attribute(R"(#\[(?:(?:\w+::)*(?:rs)?test|test_case|quickcheck)\b)");
  static const Pattern only_in_tests(R"(#\[cfg\((?:all\()?test\b)");
  const std::string_view shape = source.shape();
  std::vector<InlineRegion> regions{rust_module_documentation(source)};
  size_t from = regions[0].span.end;
  while (const std::optional<Match> match = item.find(shape, from)) {
    const auto [whole, attributes, head] = *match;
    const size_t begin = offset_in(shape, whole);
    const size_t line = source.line_at(begin);
    const bool is_test =
        test_attribute.is_in(attributes) ||
        (only_in_tests.is_in(attributes) && (head.starts_with("mod ") || !source.parent(line)));
    InlineRegion region;
    if (is_test) {
      region.span = {begin, rust_item_end(shape, offset_in(shape, head))};
      for (size_t at = line; at <= source.line_at(region.span.end - 1); ++at) {
        region.test_lines.push_back(at);
      }
      region.key = trim(head);
    } else if (source.line(line).begin >= from) {
      region = rust_documentation_above(source, line, from);
      region.key = scope_of(source, line).append(" /// ").append(trim(head));
    }
    from = std::max(region.span.end, begin + whole.size());
    region.name = trim(cut(head, ' ').second);
    if (!region.key.empty()) regions.push_back(std::move(region));
  }
  return regions;
}

// The docstring that is the first thing after the offset `from`, or the place for one.
std::optional<InlineRegion> python_documentation(const SourceText& source, size_t from) {
  const size_t next =
      std::min(source.code().find_first_not_of(" \t\r\n", from), source.raw().size());
  const auto found = std::ranges::lower_bound(source.docstrings(), from, {}, &Span::begin);
  InlineRegion region{.span = {next, next}, .is_documentation = true};
  if (found == source.docstrings().end() || found->begin > next) {
    if (from > 0 && source.line_at(next) == source.line_at(from)) return std::nullopt;
    return region;
  }
  region.span = *found;
  bool is_example = false;
  for (size_t line = source.line_at(found->begin); line <= source.line_at(found->end - 1); ++line) {
    const std::string_view text = raw_line(source, line);
    is_example = contains(text, ">>> ") || (is_example && !text.empty());
    if (is_example) region.test_lines.push_back(line);
  }
  return region;
}

// Past the colon that ends the header of a `def` or a `class`.
size_t python_header_end(std::string_view shape, size_t at) {
  for (int depth = 0; at < shape.size(); ++at) {
    if (shape[at] == '(' || shape[at] == '[') ++depth;
    if (shape[at] == ')' || shape[at] == ']') --depth;
    if (shape[at] == ':' && depth <= 0) return at + 1;
  }
  return at;
}

std::vector<InlineRegion> python_regions(const SourceText& source) {
  static const Pattern header(R"(\b(?:def|class) +(\w+))");
  std::vector<InlineRegion> regions{*python_documentation(source, 0)};
  size_t from = regions[0].span.end;
  while (const std::optional<Match> match = header.find(source.shape(), from)) {
    const size_t begin = offset_in(source.shape(), (*match)[0]);
    from = python_header_end(source.shape(), begin);
    std::optional<InlineRegion> region = python_documentation(source, from);
    if (!region) continue;
    region->name = (*match)[1];
    region->key = scope_of(source, source.line_at(begin)) + " " + region->name;
    from = region->span.end;
    regions.push_back(std::move(*region));
  }
  return regions;
}

}  // namespace

std::vector<InlineRegion> inline_regions(const SourceText& source) {
  std::vector<InlineRegion> regions;
  if (source.language() == Language::rust) regions = rust_regions(source);
  if (source.language() == Language::python) regions = python_regions(source);
  std::map<std::string, size_t> seen;
  for (InlineRegion& region : regions) {
    const size_t earlier = seen[region.key]++;
    region.key += " " + std::to_string(earlier);
  }
  return regions;
}

std::string_view test_line_text(const SourceText& source, const InlineRegion& region, size_t line) {
  const Span whole = source.line(line);
  const Span part{std::max(whole.begin, region.span.begin), std::min(whole.end, region.span.end)};
  if (!region.is_documentation) return trim(part.of(source.code()));
  std::string_view text = trim(part.of(source.raw()));
  if (text.starts_with("///") || text.starts_with("//!")) text.remove_prefix(3);
  if (text.ends_with(R"(""")") || text.ends_with("'''")) text.remove_suffix(3);
  return trim(text);
}

}  // namespace mayfly::review::weakening
