#include "review/check_run.h"

#include <algorithm>

#include "review/weakening/pattern.h"

namespace mayfly::review {
namespace {

constexpr size_t max_listed_tests = 10'000;

}  // namespace

std::set<std::string> names_with(TestOutcome outcome, const TestRun& tests) {
  std::set<std::string> names;
  for (const TestCase& test : tests.cases) {
    if (test.outcome == outcome) names.insert(test.full_name());
  }
  return names;
}

bool has_only_new_failures(const CheckRun& run, const CheckRun* base) {
  const std::set<std::string> failed = names_with(TestOutcome::failed, run.tests);
  if (!run.exit_code || (failed.empty() && run.tests.unnamed_failed == 0)) return false;
  if (base == nullptr) return true;
  if (run.tests.unnamed_failed > 0 && base->tests.unnamed_failed > 0) return false;
  return std::ranges::none_of(names_with(TestOutcome::failed, base->tests),
                              [&](const std::string& name) { return failed.contains(name); });
}

bool has_other_failures(const TestRun& tests, const TestRun& other) {
  return tests.unnamed_failed > other.unnamed_failed ||
         !std::ranges::includes(names_with(TestOutcome::failed, other),
                                names_with(TestOutcome::failed, tests));
}

bool fails_only_for_coverage(const CheckRun& run) {
  static const weakening::Pattern complaint(
      R"((?i)coverage failure|required test coverage.*not reached|coverage.*(?:does not meet|not met))");
  return run.status == Status::failed && run.tests.is_reported && !run.tests.ended_early &&
         names_with(TestOutcome::failed, run.tests).empty() && run.tests.unnamed_failed == 0 &&
         complaint.is_in(run.output);
}

std::string without_progress_lines(std::string_view output) {
  static const weakening::Pattern progress(
      R"((?m)^ *(?:=== (?:RUN|PAUSE|CONT|NAME) |--- PASS: ).*\n)");
  return progress.replace(output, "");
}

Strings flaky_tests(const TestRun& first, const TestRun& second) {
  const std::set<std::string> passed = names_with(TestOutcome::passed, second);
  const std::set<std::string> failed = names_with(TestOutcome::failed, second);
  const bool has_all_passed = second.is_reported && failed.empty() && second.unnamed_failed == 0;
  Strings flaky;
  for (const std::string& name : names_with(TestOutcome::failed, first)) {
    const bool has_passed = has_all_passed || (passed.contains(name) && !failed.contains(name));
    if (has_passed && flaky.size() < max_listed_tests) flaky.push_back(name);
  }
  if (has_all_passed && first.unnamed_failed > 0)
    flaky.push_back(counted(first.unnamed_failed, "test") + " that the runner did not name");
  return flaky;
}

Strings tests_failing_on_base(const TestRun& result, const CheckRun& probe,
                              const TestSummary& summary) {
  if (probe.status != Status::failed || !probe.exit_code || probe.could_not_start()) return {};
  const std::set<std::string> passed = names_with(TestOutcome::passed, probe.tests);
  const std::set<std::string> failed = names_with(TestOutcome::failed, probe.tests);
  const std::set<std::string> skipped = names_with(TestOutcome::skipped, probe.tests);
  const std::set<std::string_view> added(summary.added.begin(), summary.added.end());
  std::set<std::string_view> explained(summary.fixed.begin(), summary.fixed.end());
  explained.insert(summary.flaky.begin(), summary.flaky.end());
  Strings names;
  for (const std::string& name : names_with(TestOutcome::passed, result)) {
    // A test of something that the base lacks does not even compile or import there.
    const bool did_not_build =
        added.contains(name) && !passed.contains(name) && !skipped.contains(name);
    if ((failed.contains(name) || did_not_build) && !explained.contains(name) &&
        names.size() < max_listed_tests) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace mayfly::review
