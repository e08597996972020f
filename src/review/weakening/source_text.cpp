#include "review/weakening/source_text.h"

#include <algorithm>
#include <array>

#include "os/path.h"
#include "os/text.h"
#include "review/weakening/pattern.h"

namespace mayfly::review::weakening {
namespace {

constexpr auto language_extensions = std::to_array<std::pair<Language, std::string_view>>({
    {Language::python, "py pyi pyx"},
    {Language::javascript, "js jsx mjs cjs ts tsx mts cts vue svelte"},
    {Language::rust, "rs"},
    {Language::go, "go"},
    {Language::c, "c h cc cpp cxx hh hpp hxx inl ipp m mm cu"},
    {Language::java, "java kt scala groovy cs swift dart php"},
    {Language::ruby, "rb rake"},
    {Language::shell, "sh bash bats zsh"},
});

void blank_out(std::string& text, Span span) {
  for (size_t at = span.begin; at < span.end; ++at) {
    if (text[at] != '\n') text[at] = ' ';
  }
}

size_t end_after(std::string_view text, std::string_view closer, size_t from) {
  const size_t at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

// The last byte before `at` that is not a space; a line feed if there is none.
char byte_before(std::string_view text, size_t at) {
  const size_t found = text.substr(0, at).find_last_not_of(" \t");
  return found == std::string_view::npos ? '\n' : text[found];
}

// Each of these returns `at` if no such thing begins there.
size_t comment_end(Language language, std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  const auto line_end = [&] { return std::min(text.find('\n', at), text.size()); };
  switch (language) {
    case Language::other: return at;
    case Language::python:
    case Language::ruby: return rest[0] == '#' ? line_end() : at;
    case Language::shell:
      return rest[0] == '#' && (at == 0 || text[at - 1] <= ' ') ? line_end() : at;
    default:
      if (rest.starts_with("//")) return line_end();
      return rest.starts_with("/*") ? end_after(text, "*/", at + 2) : at;
  }
}

// One that is left open ends with its line, unless it may have several.
size_t quoted_end(std::string_view text, size_t at, std::string_view quote, bool is_multiline) {
  for (at += quote.size(); at < text.size(); ++at) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
    if (text[at] == '\n' && !is_multiline) return at;
    if (text[at] == '\\') ++at;
  }
  return text.size();
}

size_t string_end(Language language, std::string_view text, size_t at) {
  const std::string_view rest = text.substr(at);
  const char before = at == 0 ? ' ' : text[at - 1];
  switch (rest[0]) {
    case '`':
      if (language == Language::go) return end_after(text, "`", at + 1);
      return language == Language::javascript ? quoted_end(text, at, "`", true) : at;
    case '/': {  // A regular expression, in which a quote opens nothing.
      const bool has_regexes = language == Language::javascript || language == Language::ruby;
      const bool is_operand =
          has_regexes &&
          std::string_view("(,=:~!&|").find(byte_before(text, at)) != std::string_view::npos;
      return is_operand ? quoted_end(text, at, "/", false) : at;
    }
    case '\'':  // Also a lifetime, or a separator of digits.
      if (language == Language::rust && !rest.starts_with("'\\") &&
          rest.substr(1, 2).find('\'') != 1) {
        return at;
      }
      if (language == Language::c && before >= '0' && before <= '9') return at;
      break;
    case '"':
      if (language == Language::rust && before == '#') return end_after(text, "\"#", at + 1);
      if (language == Language::rust && before == 'r') return end_after(text, "\"", at + 1);
      if (language == Language::c && before == 'R' && rest.starts_with("\"(")) {
        return end_after(text, ")\"", at);
      }
      break;
    default: return at;
  }
  const bool is_triple = (language == Language::python || language == Language::java) &&
                         (rest.starts_with(R"(""")") || rest.starts_with("'''"));
  return quoted_end(text, at, rest.substr(0, is_triple ? 3 : 1),
                    is_triple || language == Language::rust);
}

// Where the docstring with a quote at `at` begins, with its prefix. Nothing if it is a value.
std::optional<size_t> docstring_begin(std::string_view code, size_t at) {
  const std::string_view quotes = code.substr(at, 3);
  if (quotes != R"(""")" && quotes != "'''") return std::nullopt;
  if (at > 0 && (code[at - 1] == 'r' || code[at - 1] == 'u')) --at;
  if (byte_before(code, at) != '\n') return std::nullopt;
  return at;
}

}  // namespace

Language language_of(std::string_view path) {
  const std::string_view name = os::name_of(path);
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return Language::other;
  for (const auto& [language, extensions] : language_extensions) {
    if (is_one_of(name.substr(dot + 1), extensions)) return language;
  }
  return Language::other;
}

std::string_view file_stem(std::string_view path) {
  return cut(os::name_of(path), '.').first;
}

SourceText::SourceText(std::string_view path, std::string_view text)
    : language_(language_of(path)), raw_(text), code_(text), shape_(text), starts_{0} {
  static const Pattern interpreter(R"(^#![^\n]{0,40}?(python|node|ruby|sh\b))");
  if (const auto match = language_ == Language::other ? interpreter.find(text) : std::nullopt) {
    const std::string_view name = (*match)[1];
    language_ = language_of(name == "python" ? ".py"
                            : name == "node" ? ".js"
                            : name == "ruby" ? ".rb"
                                             : ".sh");
  }
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n') starts_.push_back(at + 1);
  }
  scan();
  find_blocks();
}

void SourceText::scan() {
  size_t open_brackets = 0;
  for (size_t at = 0; at < raw_.size();) {
    if (const size_t end = comment_end(language_, raw_, at); end > at) {
      hide({at, end});
      at = end;
      continue;
    }
    const size_t end = string_end(language_, raw_, at);
    if (end == at) {
      if (raw_[at] == '(' || raw_[at] == '[') ++open_brackets;
      if ((raw_[at] == ')' || raw_[at] == ']') && open_brackets > 0) --open_brackets;
      ++at;
      continue;
    }
    const bool may_be_docstring = language_ == Language::python && open_brackets == 0;
    if (const auto begin = may_be_docstring ? docstring_begin(raw_, at) : std::nullopt) {
      docstrings_.push_back({*begin, end});
      hide(docstrings_.back());
    } else {
      strings_.push_back({at, end});
      blank_out(shape_, {at + 1, end - 1});
    }
    at = end;
  }
}

void SourceText::find_blocks() {
  // These belong to the line above them that is as far indented.
  static const Pattern continues_block(R"(^(?:[)\]}{]|end\b))");
  parents_.resize(line_count());
  block_ends_.resize(line_count());
  std::vector<std::pair<size_t, size_t>> open;  // Each a line and its indentation.
  size_t last = 0;
  const auto close = [&] {
    block_ends_[open.back().first] = last;
    open.pop_back();
  };
  for (size_t index = 0; index < line_count(); ++index) {
    block_ends_[index] = index;
    const std::string_view text = line(index).of(shape_);
    const size_t indent = text.find_first_not_of(" \t\r");
    if (indent == std::string_view::npos) continue;
    const bool is_directive = language_ == Language::c && text[indent] == '#';
    const bool continues = continues_block.is_in(text.substr(indent));
    while (!is_directive && !open.empty() && open.back().second >= indent + (continues ? 1 : 0)) {
      close();
    }
    if (!open.empty()) parents_[index] = open.back().first;
    if (!continues && !is_directive) open.emplace_back(index, indent);
    last = index;
  }
  while (!open.empty()) close();
}

size_t SourceText::line_at(size_t offset) const {
  return static_cast<size_t>(std::ranges::upper_bound(starts_, offset) - starts_.begin()) - 1;
}

Span SourceText::line(size_t index) const {
  return {starts_[index], index + 1 < starts_.size() ? starts_[index + 1] - 1 : raw_.size()};
}

std::string_view SourceText::code_line(size_t index) const {
  return trim(line(index).of(code_));
}

void SourceText::hide(Span span) {
  blank_out(code_, span);
  blank_out(shape_, span);
}

}  // namespace mayfly::review::weakening
