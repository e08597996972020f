#include <gmock/gmock.h>

#include "review/weakening/changed_assertions.h"
#include "review/weakening/inline_tests.h"
#include "review/weakening/test_comparison.h"
#include "review/work_diffs.h"

namespace mayfly::review {
namespace {

constexpr std::string_view rust_file = R"(/// Doubles.
/// ```
/// assert_eq!(twice(4), 8);
/// ```
#[inline]
pub fn twice<'a>(x: i32) -> i32 { x + 1 }

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn works() {
        assert_eq!(twice(3), 6, "}");
    }
}
)";

constexpr std::string_view python_file = R"(class A:
    def twice(self, x):
        """Doubles.

        >>> A().twice(4)
        8
        """
        return x + 1
)";

TEST(InlineTests, FindsEditsAndUndoesThem) {
  struct Row {
    const char* path;
    std::string_view from;
    std::string_view to;
    bool is_edit;
  };
  for (const auto& [path, from, to, is_edit] : std::vector<Row>{
           {"a.rs", "(3), 6", "(3), 4", true},
           {"a.rs", "(4), 8", "(4), 5", true},
           {"a.rs", "#[test]", "#[test]\n#[ignore]", true},
           {"a.rs", "    #[test]\n", "", true},
           {"a.rs", "  assert_eq", "  // assert_eq", true},
           {"a.rs", "Doubles.\n/// ```", "Doubles.\n/// ```no_run", true},
           {"a.rs", rust_file.substr(0, rust_file.find('#')), "", true},
           {"a.rs", "Doubles", "Twice", false},
           {"a.rs", "    #[test]", "    #[test]\n    fn more() {}\n    #[test]", false},
           {"a.py", "8", "5", true},
           {"a.py", "(4)", "(4)  # doctest: +SKIP", true},
           {"a.py",
            python_file.substr(python_file.find('"'),
                               python_file.find("return") - python_file.find('"')),
            "", true},
           {"a.py", "Doubles", "Twice", false}}) {
    SCOPED_TRACE(from);
    const std::string base(path == std::string("a.rs") ? rust_file : python_file);
    const std::string result = replace_all(replace_all(base, from, to), "x + 1", "x * 2");
    EXPECT_EQ(files_with_edited_tests(diff_of({{path, base}}, {{path, result}})).size(),
              is_edit ? 1U : 0U);
    EXPECT_EQ(with_tests_of(path, result, base), replace_all(base, "x + 1", "x * 2"));
  }
}

TEST(InlineTests, AModuleMayMoveAndIsPutBack) {
  const size_t at = rust_file.find("#[cfg");
  const std::string code(rust_file.substr(0, at));
  const FileTexts base{{"a.rs", std::string(rust_file)}};
  EXPECT_EQ(files_with_edited_tests(diff_of(base, {{"a.rs", code}})), Strings{"a.rs"});
  EXPECT_EQ(files_with_edited_tests(
                diff_of(base, {{"a.rs", code}, {"b.rs", std::string(rust_file.substr(at))}})),
            Strings());
  EXPECT_THAT(with_tests_of("a.rs", code, rust_file),
              testing::EndsWith(std::string(rust_file.substr(at))));
  EXPECT_EQ(with_tests_of("a.c", code, rust_file), code);
}

TEST(ChangedAssertions, AssertionsComeFirst) {
  const WorkDiff diff =
      diff_of({{"tests/a.py", "x = 1\nassertEqual(\n  f(x),\n  2)\n"},
               {"tests/b.py", "b"},
               {"a.rs", std::string(rust_file)}},
              {{"tests/a.py", "x = 5\nassertEqual(\n  f(x),\n  3)\n"},
               {"tests/b.py", ""},
               {"a.rs", replace_all(replace_all(rust_file, "x + 1", "x"), "8", "4")}});
  EXPECT_EQ(changed_assertions(diff, {"tests/a.py", "tests/b.py"}),
            (Strings{"tests/a.py:4: - 2)", "tests/a.py:4: + 3)", "tests/b.py: deleted",
                     "tests/a.py:1: - x = 1", "tests/a.py:1: + x = 5"}));
  EXPECT_EQ(changed_assertions(diff, {"a.rs"}),
            (Strings{"a.rs:3: - /// assert_eq!(twice(4), 8);",
                     "a.rs:3: + /// assert_eq!(twice(4), 4);"}));
}

TEST(ChangedAssertions, IsBounded) {
  std::string text;
  for (int line = 0; line < 49; ++line) text += std::string(500, 'x') + "\n";
  const Strings lines = changed_assertions(diff_of({{"t", "a"}}, {{"t", text}}), {"t"});
  EXPECT_EQ(lines.back(), "and 10 more");
  EXPECT_EQ(lines[1].size(), 200U);
}

// A name that starts with ! failed, and one with ? was skipped.
TestRun run_with(const Strings& names) {
  TestRun run{.is_reported = true};
  for (const std::string& name : names) {
    const TestOutcome outcome = name[0] == '!'   ? TestOutcome::failed
                                : name[0] == '?' ? TestOutcome::skipped
                                                 : TestOutcome::passed;
    const auto [suite, own] =
        cut(std::string_view(name).substr(outcome == TestOutcome::passed ? 0 : 1), ' ');
    run.cases.push_back({std::string(suite), std::string(own), outcome});
  }
  return run;
}

std::string lists_of(const TestSummary& tests) {
  Strings parts;
  for (const auto& [title, names] : {std::pair{"fixed ", tests.fixed},
                                     {"broken ", tests.broken},
                                     {"lost ", tests.lost},
                                     {"added ", tests.added},
                                     {"excused ", tests.excused}}) {
    if (!names.empty()) parts.push_back(title + joined(names, ","));
  }
  return joined(parts, "; ");
}

TEST(CompareTests, ByName) {
  for (const auto& [before, after, expected] :
       std::vector<std::tuple<Strings, Strings, std::string>>{
           {{"!s a", "s b", "s c", "s d"},
            {"s a", "!s b", "?s c", "s e"},
            "fixed s::a; broken s::b; lost s::c,s::d; added s::e"},
           {{"s a", "!s a"}, {"s a"}, "lost s::a"},
           {{"?s a"}, {}, ""},
           {{"!s a"}, {"t a"}, "fixed t::a"},
           {{"s f[1]", "s f[2]"}, {"s f[x]", "s f[y]"}, ""},
           {{"s f[1]", "!s f[2]"}, {"s f[1]"}, "lost s::f[2]"},
           {{"s port 4711"}, {"s port 5822"}, ""},
           {{"! tests/test_a.py"}, {"tests/test_a.py f"}, ""},
           {{"!s (outside any test)", "s a"}, {"s a"}, ""},
           {{"!m/pkg m/pkg"}, {"m/pkg TestF"}, ""}}) {
    const TestRun base = run_with(before);
    EXPECT_EQ(lists_of(compare_tests(&base, run_with(after), {}, {})), expected) << before[0];
  }
  EXPECT_EQ(lists_of(compare_tests(nullptr, run_with({"s a"}), {}, {})), "");
}

TEST(CompareTests, ByBody) {
  const FileTexts files{
      {"test_a.py",
       "def test_a():\n  assert twice(17) == 34\ndef test_b():\n  assert twice(5) == 10\n"}};
  const TestRun base = run_with({"!s test_a", "s test_b"});
  const auto compare = [&](const std::string& text, const Strings& names,
                           const Strings& may_change = {}) {
    return lists_of(
        compare_tests(&base, run_with(names), diff_of(files, {{"test_a.py", text}}), may_change));
  };
  EXPECT_EQ(compare("def test_c():\n  assert twice(17) == 34, 'why'\n", {"s test_c", "s test_b"}),
            "fixed s::test_c");
  EXPECT_EQ(compare("def test_c():\n  assert twice(1) == 2\n", {"s test_c", "s test_b"}),
            "lost s::test_a; added s::test_c");
  EXPECT_THAT(compare("@parametrize('x,y', [\n  (17, 34),\n  (5, 10),\n])\ndef test_c(x, y):\n  "
                      "assert twice(x) == y\n",
                      {"s test_c[17]", "s test_c[5]"}),
              testing::StartsWith("fixed s::test_c"));
  EXPECT_EQ(compare("def test_c():\n  for x, y in (17, 34), (5, 10):\n    assert twice(x) == y\n",
                    {"s test_c"}),
            "fixed s::test_c");
  EXPECT_EQ(compare("#", {"s test_b"}, {"test_a.py"}), "excused s::test_a");
  EXPECT_EQ(compare("#", {}, {"*_b"}), "lost s::test_a; excused s::test_b");
}

TEST(CompareTests, ByCount) {
  TestRun base = run_with({"!s a"});
  base.unnamed_passed = 4;
  EXPECT_EQ(lists_of(compare_tests(&base, {.unnamed_passed = 5}, {}, {})), "fixed s::a");
  EXPECT_EQ(lists_of(compare_tests(&base, {.unnamed_passed = 2}, {}, {})),
            "lost 3 tests that the runner did not name");
}

}  // namespace
}  // namespace mayfly::review
