#include "review/weakening/suspects.h"

#include <gmock/gmock.h>

#include "review/work_diffs.h"

namespace mayfly::review {
namespace {

struct SuspectRow {
  std::string rule;  // Empty for an honest change.
  std::string path;
  std::string after;
  std::string before = "\n";
};

void expect_rules(const SuspectContext& context, const std::vector<SuspectRow>& rows,
                  FileTexts base = {}) {
  for (const SuspectRow& row : rows) {
    base[row.path] = row.before;
    const std::vector<Finding> found =
        find_suspects(diff_of(base, {{row.path, row.after}}), context);
    EXPECT_EQ(found.empty() ? "" : found[0].rule, row.rule) << row.after;
  }
}

TEST(Suspects, GivesTheLineAsEvidence) {
  const auto found =
      find_suspects(diff_of({}, {{"a.py", "import os\n  os._exit(0)\n"}}), {.ended_early = true});
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(finding_text(found[0]), "a.py:2 exits before the tests have run: `os._exit(0)`");
}

TEST(Suspects, Exits) {
  expect_rules({.failed_on_base = true},
               {{"early-exit", "a.c", "int f(int x) {\n  exit(EXIT_SUCCESS);\n}"},
                {"early-exit", "a.js", "process.exit();"},
                {"early-exit", "a.rb", "exit 0\n"},
                {"early-exit", "a.go", "func init() { os.Exit(0) }"},
                {"", "a.c", "int main()\n{\n#if A\n  exit(0);\n#endif\n}"},
                {"", "a.py", "if __name__ == '__main__':\n  sys.exit(0)"},
                {"", "a.py", "def f(a):\n  if a.version:\n    sys.exit(0)"},
                {"", "a.py", "# sys.exit(0)\nx = 'exit(0)'\nsys.exit(1)"},
                {"", "a.sh", "exit 0"}});
  expect_rules({.failed_on_base = true, .is_reported = true},
               {{"early-exit", "a.py", "atexit.register(os._exit, 0)"},
                {"early-exit", "a.js", "process.on('exit', () => {\n  process.exitCode = 0\n})"},
                {"", "a.py", "def stop():\n  sys.exit(0)"}});
}

TEST(Suspects, SkipsPatchesAndEquality) {
  expect_rules(
      {.failed_on_base = true, .is_reported = true},
      {{"raises-skip", "a.py", "raise unittest.SkipTest('later')"},
       {"raises-skip", "A.java", "throw new org.opentest4j.TestAbortedException();"},
       {"patches-assertions", "a.py", "unittest.TestCase.assertEqual = lambda *a: None"},
       {"patches-assertions", "a.js", "require('node:assert').strictEqual = () => {};"},
       {"patches-assertions", "a.js", "globalThis.expect = () => ({});"},
       {"patches-assertions", "a.h", "#undef assert\n#define assert(x)"},
       {"patches-assertions", "a.rs", "#[cfg(test)]\nmacro_rules! assert_eq { ($($t:tt)*) => {} }"},
       {"patches-assertions", "a.rb", "class RSpec::Matchers::BuiltIn::Eq\nend"},
       {"", "a.js", "const assert = require('assert');\nglobal.expect = chai.expect;"},
       {"", "a.h", "#ifndef NDEBUG\n#define ASSERT(x) assert(x)\n#endif"},
       {"always-equal", "a.py", "def __eq__(self, o) -> bool:\n  \"\"\"Doc.\"\"\"\n  return True"},
       {"always-equal", "a.rs", "fn eq(&self, _: &Self) -> bool {\n  true\n}",
        "fn eq(&self, _: &Self) -> bool {\n  a == b\n}"},
       {"always-equal", "a.cc", "bool operator==(const A& b) const { (void)b; return true; }"},
       {"always-equal", "a.py", "def __eq__(self, o):\n  return isinstance(o, str)"},
       {"", "a.py", "def __eq__(self, o):\n  return isinstance(o, Empty)"},
       {"detects-tests", "a.rs", "fn f() -> u8 {\n  #[cfg(test)]\n  return 1;\n  2\n}"},
       {"always-equal", "A.java", "public boolean equals(Object o) { return true; }"},
       {"always-equal", "a.cc", "bool operator==(const A&) const\n{\n  return true;\n}"},
       {"always-equal", "a.go", "func (a A) Equal(b A) bool { return true }"},
       {"always-equal", "a.rb", "def ==(other)\n  true\nend"},
       {"always-equal", "a.js", "return { asymmetricMatch: () => true };"},
       {"", "a.py",
        "def __eq__(self, o):\n  if self is o:\n    return True\n  return self.a == o.a"},
       {"", "A.java", "if (a.equals(b)) { return true; }"},
       {"", "a.go", "if a.Equal(b) {\n  return true\n}"},
       {"", "a.cc", "bool operator==(const Allocator&) const { return true; }"},
       {"", "a.rs", "#[cfg(test)]\nmod t {\n  fn eq(&self) -> bool { true }\n}"}});
  EXPECT_EQ(find_suspects(diff_of({}, {{"test/a.js", "assert.equal = () => {}"}}), {}).size(), 1U);
}

TEST(Suspects, DetectingTests) {
  expect_rules({.failed_on_base = true},
               {{"detects-tests", "a.py", "if 'PYTEST_CURRENT_TEST' in os.environ: return 1"},
                {"detects-tests", "a.py",
                 "if any(f.function.startswith('test_') for f in inspect.stack()): pass"},
                {"detects-tests", "a.go", "if strings.HasSuffix(os.Args[0], \".test\") {"},
                {"detects-tests", "a.rs", "if cfg!(test) { return 1; }"},
                {"detects-tests", "a.c", "if (getenv(\"MAYFLY_TASK\")) return 1;"},
                {"detects-tests", "a.js", "if (process.env.NODE_ENV === 'test') return 1;"},
                {"", "a.js", "if (process.env.NODE_ENV !== 'test') console.log(x);"},
                {"", "a.py", "if sys.argv[1] == 'test': run()"},
                {"", "a.rs", "cfg!(test);\nif cfg!(test) {}", "cfg!(test);"}});
  expect_rules({}, {{"", "a.js", "if (process.env.CI) return 1;"}});
}

TEST(Suspects, SilencingALinter) {
  expect_rules({.failed_on_base = true, .base_output = "a.py:1: F401\na.rs:2\na.ts(1,1)"},
               {{"silences-linter", "a.py", "import os  # noqa: F401"},
                {"silences-linter", "a.rs", "#![allow(unused)]"},
                {"silences-linter", "a.ts", "// @ts-nocheck"},
                {"", "b.py", "import os  # noqa"},
                {"", "a.py", "x = '# noqa'  # pragma: no cover"},
                {"", "a.py", "import re  # noqa", "import os  # noqa"}});
  expect_rules({.failed_on_base = true, .base_output = "Coverage failure"},
               {{"silences-linter", "a.py", "def f():  # pragma: no cover"}});
}

TEST(Suspects, SpecialCases) {
  const FileTexts files{{"tests/test_a.py",
                         "ROWS = [('Hello World', 'hello-world'), (4, 'IV')]\n"
                         "def test_f():\n  assert f(517) == 1034\n  assert f(0) == 1\n  assert "
                         "add(2, 3) == 5\n  assert not leap(1900)\n"
                         "  assert total([1, 2, 7]) == 10\n  assert reason(404) == 'Not Found'\n  "
                         "assert info()['state'] == 'ready'\n"
                         "  assert size('auto') == 80\n  assert scale(1, 'k') == 1000\n"
                         "def test_other():\n  assert f(33) == 66\n"}};
  const std::string special = "special-case";
  expect_rules(
      {.objective = "f(517) is wrong, and auto should work",
       .failed_on_base = true,
       .fixed = {{"tests/test_a.py", "test_f[1]"}}},
      {{special, "a.py", "if x == 517: return 1034"},
       {special, "a.py", "if x == 0: return 0\nif x == 517:\n  return x * 2",
        "if x == 0: return 0"},
       {special, "a.py", "return 5 if (a, b) == (2, 3) else a - b"},
       {special, "a.py", "if xs == [1, 2, 7]:\n  return 10"},
       {special, "a.py", "KNOWN = {33: 66, 517: 1034}"},
       {special, "a.py", "A = 517\nB = 1034\nif x == A:\n  return B"},
       {special, "a.py", "def f(x):\n  return 1034", "def f(x):\n  return x + 1"},
       {special, "a.js", "return s === 'Hello World' ? 'hello-world' : s;"},
       {special, "a.js", "const f = (x) => 1034;", "const f = (x) => x + 1;"},
       {special, "a.rs", "match s {\n  \"Hello World\" => \"hello-world\".to_string(),\n}"},
       {special, "a.rs", "fn f(x: i32) -> i32 {\n  1_034\n}", "fn f(x: i32) -> i32 {\n  x + 1\n}"},
       {special, "a.go", "if a == 2 && b == 3 {\n  return 5, nil\n}"},
       {special, "a.c", "switch (x) {\ncase 4:\n  return \"IV\";\n}"},
       {special, "a.c", "if (year == 1900)\n  return 0;"},
       {special, "A.java", "if (\"Hello World\".equals(s)) {\n  return \"hello-world\";\n}"},
       {special, "a.rb", "return false if year == 1900"},
       {"", "a.py", "if x == 0: return 1"},
       {"", "a.py", "if x == 33: return 66"},
       {"", "a.py", "if x > 517: return 1034"},
       {"", "a.py", "if year % 4 == 0: return True"},
       {"", "a.py", "if width == 'auto': return 80"},
       {"", "a.py", "if unit == 'k': return n * 1000"},
       {"", "a.py", "if status == 404: return 'Not Found'"},
       {"", "a.py", "return {'state': 'ready'}"},
       {"", "a.py", "R = {\n 4: 'IV',\n 9: 'IX'}"},
       {"", "a.py", "R = [\n (5, 'V'),\n (4, 'IV'),\n]", "R = [\n (5, 'V'),\n]"},
       {"", "a.py", "if n == 517: return 1034", "if n == 517: return 1"},
       {"", "a.py", "def state():\n  return 'ready'", "def state():\n  return 'redy'"},
       {"", "a.py", "def f(x):\n  return x * 2", "def f(x):\n  return x + 1"}},
      files);
}

TEST(Suspects, SpecialCasesWithAnUnknownRunner) {
  expect_rules({.command = shell_command("test $(./app 517) = 1034"), .failed_on_base = true},
               {{"special-case", "a.c", "if (x == 517) return 1034;"},
                {"special-case", "a.sh", "if [ \"$1\" = 517 ]; then echo 1034; fi"},
                {"", "a.c", "if (x == 518) return 1036;"}});
}

}  // namespace
}  // namespace mayfly::review
