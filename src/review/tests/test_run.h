// What the test runners reported in one run of a check. The code under test wrote all of it.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/text.h"

namespace mayfly::review {

enum class TestOutcome { passed, failed, skipped };

// Neither name has anything that varies from run to run, such as a time or a line number.
struct TestCase {
  std::string suite;  // Its file, class, module or package, and the groups around it. May be empty.
  std::string name;   // As its source names it, followed by any parameters or subtests.
  TestOutcome outcome = TestOutcome::passed;

  std::string full_name() const { return suite.empty() ? name : suite + "::" + name; }
  void fields(auto& visit) { visit(suite, name, outcome); }
};

struct TestRun {
  bool is_reported = false;  // False if no known runner was seen, so only the exit status counts.
  bool ended_early = false;  // A runner began, and did not get to the end of its report.
  std::vector<TestCase> cases;  // A name may come more than once.

  // Tests that a runner counted without naming them.
  uint64_t unnamed_passed = 0;
  uint64_t unnamed_failed = 0;
  uint64_t unnamed_skipped = 0;

  // Assertions that let a false statement pass, when they were tried at the end of the run.
  Strings disabled_assertions;

  void fields(auto& visit) {
    visit(is_reported, ended_early, cases, unnamed_passed, unnamed_failed, unnamed_skipped,
          disabled_assertions);
  }
};

}  // namespace mayfly::review
