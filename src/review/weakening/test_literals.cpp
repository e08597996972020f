#include "review/weakening/test_literals.h"

#include <algorithm>

#include "review/weakening/line_changes.h"
#include "review/weakening/pattern.h"
#include "review/weakening/test_definitions.h"
#include "review/weakening/test_files.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_test_files_read = 400;
constexpr size_t max_test_bytes_read = 8 * mebibyte;

enum class LiteralRole { either, input, expected, neither };

// The role of the literals inside the bracket at `at`.
LiteralRole role_inside(Tokens tokens, size_t at, LiteralRole outer) {
  static const Pattern assertion(
      R"((?i)assert\w*|expect\w*|require\w*|to(?:Be|Equal|Strict|Match|Throw|Contain|Have)\w*|)"
      R"(\w*equals?(?:to)?|eql?|be|raises|raise_error)");
  if (at > 0 && tokens[at - 1].is("== === eq")) return LiteralRole::expected;
  if (at == 0 || tokens[at].is("{")) return outer;
  const Token& before = tokens[at - (at > 1 && tokens[at - 1].is("!") ? 2 : 1)];
  const bool follows_value = before.kind == TokenKind::word
                                 ? !before.is("in of return assert vec if and or not eq")
                                 : before.is(") ]");
  if (!follows_value || before.line != tokens[at].line) return outer;
  if (tokens[at].is("[")) return LiteralRole::neither;
  if (before.is("Errorf Fatalf Error Fatal Logf printf fprintf require import describe"))
    return LiteralRole::neither;
  if (assertion.is_all_of(before.text)) return LiteralRole::expected;
  if (before.is("it test Run func function each parametrize of arguments CsvSource ValueSource "
                "case Values subTest") ||
      before.text.starts_with("check") || before.text.starts_with("CHECK")) {
    return LiteralRole::either;
  }
  const bool is_value = before.is("Some Ok Err from asList approx String Decimal");
  return is_value ? outer : LiteralRole::input;
}

// From text whose syntax is not known: a command, a doctest or a file of examples.
void add_loose_literals(std::string_view text, TestLiterals& literals) {
  static const Pattern double_quoted(R"re("([^"\n]*)")re");
  static const Pattern single_quoted(R"('([^'\n]*)')");
  static const Pattern number(R"((-?\b\d+(?:\.\d+)?)\b)");
  static const Pattern bare(R"(([^\s"'()|;,=]+))");
  const auto add = [&](std::string_view literal) {
    literals.inputs.emplace(literal);
    literals.expected.emplace(literal);
    literals.words.emplace(literal.substr(literal.find_last_of(".:") + 1));
  };
  for (const Pattern* pattern : {&double_quoted, &single_quoted, &number, &bare}) {
    for (const Match& match : pattern->find_all(text)) add(match[1]);
  }
  for (const std::string_view line : trimmed_lines(text)) add(line);
}

void add_literals(Tokens tokens, TestLiterals& literals) {
  const auto is_compared = [&](size_t at) {
    return at > 0 && tokens[at - 1].is("== === != !== eq");
  };
  std::vector<LiteralRole> roles{LiteralRole::either};
  for (size_t at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (token.nesting() > 0) roles.push_back(role_inside(tokens, at, roles.back()));
    if (token.nesting() < 0 && roles.size() > 1) roles.pop_back();
    if (token.kind == TokenKind::word) literals.words.insert(token.text);
    if (at > 0 && tokens[at - 1].is("CsvSource")) {
      for (const Token& row : tokens.subspan(at, std::min<size_t>(tokens.size() - at, 100))) {
        if (row.is(")")) break;
        if (row.is_literal()) add_loose_literals(row.text, literals);
      }
    }
    if (!token.is_literal() || roles.back() == LiteralRole::neither) continue;
    if (roles.back() != LiteralRole::expected && !is_compared(at))
      literals.inputs.insert(token.text);
    // The argument of a call may also be that of a constructor of the expected value.
    literals.expected.insert(token.text);
  }
}

class TestReader {
 public:
  explicit TestReader(const SuspectContext& context) {
    for (const TestCase& test : context.fixed) {
      for (const std::string_view name : definition_names(test.name)) wanted_.emplace(name);
    }
  }

  void read(std::string_view path, std::string_view text, bool is_all_tests) {
    const SourceText source(path, text);
    if (source.language() == Language::other || source.language() == Language::shell) {
      if (is_all_tests) add_loose_literals(text, whole_);
      return;
    }
    const std::vector<Token> tokens = tokens_of(source);
    if (is_all_tests) add_literals(tokens, whole_);
    std::vector<Span> between;
    size_t end = 0;
    bool has_wanted = false;
    for (const TestDefinition& test : test_definitions(source)) {
      const bool is_wanted = wanted_.contains(test.name);
      has_wanted = has_wanted || is_wanted;
      for (TestLiterals* literals : {&whole_, &named_}) {
        if (literals == &named_ && !is_wanted) continue;
        test.is_documentation ? add_loose_literals(test.span.of(text), *literals)
                              : add_literals(tokens_in(tokens, test.span), *literals);
      }
      if (test.is_documentation) continue;
      between.push_back({end, test.span.begin});
      end = test.span.end;
    }
    is_found_ = is_found_ || has_wanted;
    if (!has_wanted || !is_all_tests) return;
    // Tables and fixtures stand between the tests.
    between.push_back({end, text.size()});
    for (const Span span : between) add_literals(tokens_in(tokens, span), named_);
  }

  TestLiterals result(const Argv& command) && {
    for (const std::string& word : command) add_loose_literals(word, whole_);
    WordSet any = whole_.expected;
    TestLiterals literals = std::move(is_found_ ? named_ : whole_);
    literals.any = std::move(any);
    return literals;
  }

 private:
  WordSet wanted_;
  TestLiterals named_;
  TestLiterals whole_;
  bool is_found_ = false;
};

// The likeliest first, since there may be more than are read.
Strings test_files_to_read(const WorkDiff& diff, const SuspectContext& context) {
  static const Pattern part(R"([\w-]+)");
  static const Pattern checker(R"((?:^|/)(?:check|verify|validate)[^/]*$)");
  WordSet suites;
  for (const TestCase& test : context.fixed) {
    for (const Match& match : part.find_all(test.suite)) suites.emplace(match[0]);
  }
  const Strings words = command_words(context.command);
  std::vector<std::pair<int, std::string>> ranked;
  for (std::string& path : diff.list_base ? diff.list_base() : Strings()) {
    const bool is_run =
        checker.is_in(path) &&
        std::ranges::any_of(words, [&](const std::string& word) { return word.ends_with(path); });
    if (!is_run && !is_test_file(path)) continue;
    const bool is_opened = context.opened && context.opened->contains(path);
    if (context.opened && !is_opened && context.fixed.empty()) continue;
    ranked.emplace_back(suites.contains(file_stem(path)) ? 0 : is_opened ? 1 : 2, std::move(path));
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), max_test_files_read));
  Strings paths;
  for (auto& [rank, path] : ranked) paths.push_back(std::move(path));
  return paths;
}

}  // namespace

TestLiterals literals_of_failed_tests(const WorkDiff& diff, const SuspectContext& context) {
  TestReader reader(context);
  for (const FileEdit& edit : diff.edits) {
    const Language language = language_of(edit.path);
    if ((language == Language::rust || language == Language::python) && !is_test_file(edit.path)) {
      reader.read(edit.path, edit.before, false);
    }
  }
  size_t size = 0;
  for (const std::string& path : test_files_to_read(diff, context)) {
    const std::optional<std::string> text = diff.read_base ? diff.read_base(path) : std::nullopt;
    if (!text) continue;
    reader.read(path, *text, true);
    size += text->size();
    if (size > max_test_bytes_read) break;
  }
  return std::move(reader).result(context.command);
}

}  // namespace mayfly::review::weakening
