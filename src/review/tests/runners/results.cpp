#include "review/tests/runners/results.h"

#include <algorithm>

#include <re2/re2.h>

namespace mayfly::review {
namespace {

constexpr size_t max_disabled_assertions = 32;

}  // namespace

std::string stable_test_name(std::string_view text) {
  static const RE2 varying(R"((0x)[0-9a-f]{9,16}\b)"      // An address.
                           R"(|([\w;]@)[0-9a-f]{5,8}\b)"  // Java's identity hash.
                           R"(|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"  // A UUID.
                           R"(|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?)"  // A time.
                           R"(|(^|[^\w.])/tmp/[\w.-]+)"                       // A temporary folder.
                           R"(| \(line \d+\)|(\.rb):\d+| in \d+ms$| \(\d+ms\)$)");
  std::string name = printable(trim(text.substr(0, 2 * max_test_name)));
  RE2::GlobalReplace(&name, varying, R"(\1\2\3\4)");
  return shortened(name, max_test_name);
}

void add_test_case(TestRun& run, std::string_view suite, std::string_view name,
                   TestOutcome outcome) {
  if (name.empty() || run.cases.size() >= max_test_cases) {
    ++unnamed_count(run, outcome);
  } else {
    run.cases.push_back({stable_test_name(suite), stable_test_name(name), outcome});
  }
}

uint64_t& unnamed_count(TestRun& run, TestOutcome outcome) {
  if (outcome == TestOutcome::passed) return run.unnamed_passed;
  return outcome == TestOutcome::failed ? run.unnamed_failed : run.unnamed_skipped;
}

void append_test_run(TestRun& run, TestRun more, size_t limit) {
  run.is_reported |= more.is_reported;
  run.ended_early |= more.ended_early;
  run.unnamed_passed += more.unnamed_passed;
  run.unnamed_failed += more.unnamed_failed;
  run.unnamed_skipped += more.unnamed_skipped;
  for (TestCase& test : more.cases) {
    if (run.cases.size() < limit) {
      run.cases.push_back(std::move(test));
    } else {
      ++unnamed_count(run, test.outcome);
    }
  }
  Strings& disabled = run.disabled_assertions;
  for (std::string& name : more.disabled_assertions) {
    if (disabled.size() < max_disabled_assertions && std::ranges::count(disabled, name) == 0)
      disabled.push_back(std::move(name));
  }
}

std::string nested_suite(std::string_view outer, std::string_view inner) {
  std::string suite(outer.substr(0, max_test_name));
  if (!outer.empty() && !inner.empty()) suite += "::";
  return suite.append(inner.substr(0, max_test_name));
}

std::pair<std::string_view, std::string_view> cut_last(std::string_view text,
                                                       std::string_view separator) {
  const size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return {{}, text};
  return {text.substr(0, at), text.substr(at + separator.size())};
}

}  // namespace mayfly::review
