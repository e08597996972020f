#include "review/weakening/edited_tests.h"

#include <algorithm>

#include "os/path.h"
#include "review/weakening/line_changes.h"
#include "review/weakening/pattern.h"
#include "review/weakening/test_definitions.h"
#include "review/weakening/test_files.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_namesakes = 50;

void add_to_body(TestBody& body, Tokens tokens, std::string_view name) {
  constexpr std::string_view boilerplate =
      "def self fn func void public async await const let var it test Test TEST TEST_F do end t T "
      "testing function";
  for (const Token& token : tokens) {
    if (token.kind == TokenKind::symbol || token.text == name || token.is(boilerplate)) continue;
    (token.is_literal() ? body.literals : body.words).insert(token.text);
  }
}

void add_example_to_body(TestBody& body, std::string_view text, std::string_view name) {
  static const Pattern word(R"(\w+)");
  for (const Match& match : word.find_all(text)) {
    if (match[0] != name) (match[0][0] <= '9' ? body.literals : body.words).emplace(match[0]);
  }
}

}  // namespace

bool keeps_most_of(const TestBody& body, const TestBody& old) {
  size_t literals = 0;
  for (const std::string& literal : old.literals) {
    if (body.literals.contains(literal) || (body.tables && body.tables->contains(literal)))
      ++literals;
  }
  size_t words = 0;
  for (const std::string& word : old.words) words += body.words.count(word);
  // Two tests of one function differ in little but their literals.
  if (!old.literals.empty() && literals * 2 <= old.literals.size()) return false;
  const size_t size = old.words.size() + old.literals.size();
  return size > 0 && (words + literals) * 10 >= size * (old.literals.empty() ? 7 : 6);
}

std::vector<std::string_view> name_parts(std::string_view name) {
  static const Pattern part(R"([\w-]+)");
  std::vector<std::string_view> parts;
  for (const Match& match : part.find_all(name)) parts.push_back(match[0]);
  return parts;
}

EditedTests::EditedTests(const WorkDiff& diff) {
  for (const FileEdit& edit : diff.edits) {
    const Language language = language_of(edit.path);
    const bool is_test = is_test_file(edit.path) || os::name_of(edit.path) == "CMakeLists.txt";
    if (!is_test && language != Language::rust && language != Language::python) continue;
    const SourceText before(edit.path, edit.before);
    read(edit.path, before, tokens_of(before), before_);
    const SourceText after(edit.path, edit.after);
    const std::vector<Token> tokens = tokens_of(after);
    read(edit.path, after, tokens, after_);
    if (!is_test) continue;
    for (const size_t line : lines_only_in(trimmed_lines(edit.after), trimmed_lines(edit.before))) {
      add_to_body(additions_, tokens_in(tokens, after.line(line)), "");
    }
  }
}

void EditedTests::read(std::string_view path, const SourceText& source, Tokens tokens,
                       Bodies& bodies) {
  TestBody outside;
  WordSet& tables = tables_.emplace_back();
  size_t end = 0;
  for (const TestDefinition& definition : test_definitions(source)) {
    TestBody body{.path = path, .tables = &tables};
    if (definition.is_documentation) {
      add_example_to_body(body, definition.span.of(source.raw()), definition.name);
    } else {
      add_to_body(body, tokens_in(tokens, definition.span), definition.name);
      add_to_body(outside, tokens_in(tokens, {end, definition.span.begin}), "");
      end = definition.span.end;
    }
    bodies.emplace(definition.name, std::move(body));
  }
  if (is_test_file(path)) tables = std::move(outside.literals);
}

const TestBody* EditedTests::find(const Bodies& bodies, const TestCase& test) {
  for (const std::string_view name : definition_names(test.name)) {
    const auto first = bodies.lower_bound(name);
    if (first == bodies.end() || first->first != name) continue;
    auto body = first;
    for (size_t tried = 0; tried < max_namesakes && body != bodies.end() && body->first == name;
         ++tried, ++body) {
      if (contains(test.suite, file_stem(body->second.path))) return &body->second;
    }
    return &first->second;
  }
  return nullptr;
}

}  // namespace mayfly::review::weakening
