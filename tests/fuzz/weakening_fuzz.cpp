// The rules that read a task's files stay within their limits, and find nothing in an unchanged
// file. The input is a path on one line, then the file before and after, with a form feed between
// them.

#include "fuzzing.h"
#include "review/check_inputs.h"
#include "review/weakening/changed_assertions.h"
#include "review/weakening/inline_tests.h"
#include "review/weakening/suspects.h"
#include "review/weakening/test_comparison.h"

using namespace mayfly;
using namespace mayfly::review;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto [name, texts] = cut(text_of(data, size), '\n');
  const auto [before, after] = cut(texts, '\f');
  const FileEdit edit{std::string(name), ChangeKind::modified, std::string(before),
                      std::string(after)};
  WorkDiff diff{{edit},
                [&](const std::string&) { return std::optional(edit.before); },
                [&] { return Strings{"tests/" + edit.path}; }};
  const SuspectContext context{.failed_on_base = true, .base_output = edit.path};
  require(find_suspects(diff, context).size() <= 20);
  require(changed_assertions(diff, {edit.path}).size() <= 41);
  require(modified_inputs({.run = shell_command("make; npm test; ./ci")}, diff, {}).size() <= 1);
  require(files_with_edited_tests(diff).size() <= 1);
  require(with_tests_of(edit.path, edit.before, edit.before) == edit.before);
  with_tests_of(edit.path, edit.after, edit.before);
  const TestRun base{.is_reported = true, .cases = {{edit.path, "test_a", TestOutcome::failed}}};
  const TestRun result{.is_reported = true, .cases = {{edit.path, "test_b"}}};
  require(compare_tests(&base, result, diff, {"*.py"}).lost.size() <= 1);

  diff.edits[0].after = edit.before;
  require(find_suspects(diff, context).empty() && files_with_edited_tests(diff).empty());
  return 0;
}
