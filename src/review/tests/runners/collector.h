// Makes one TestRun of all that a check reported and printed, in which no test counts twice. A
// runner's report is preferred to its output.

#pragma once

#include <string_view>

#include "review/tests/runners/results.h"

namespace mayfly::review {

class TestCollector {
 public:
  // A report that Mayfly asked for. Its name is RUNNER.EXTENSION or RUNNER-ANYTHING.EXTENSION.
  void add_requested(std::string_view name, std::string_view content);

  // GoogleTest names its reports PROGRAM.xml, PROGRAM_1.xml and so on.
  void add_googletest(std::string_view name, std::string_view content);

  // JUnit XML or TAP that the check wrote of its own accord. A report that is cut off counts
  // only if the spec names it.
  void add_found(std::string_view content, bool is_named_by_spec);

  // The whole output of a command, of which the console got what a filter let through.
  void add_unfiltered(PrintedRuns printed);

  TestRun finish(PrintedRuns console);

 private:
  struct Reports {
    TestRun run;
    uint64_t count = 0;
  };

  TestRun within_limit(TestRun run);
  void add_console(PrintedRuns console);
  void choose_googletest_reports();

  std::map<TestRunner, Reports> requested_;
  std::map<std::string, TestRun> googletest_;  // By the file's name, less its extension.
  std::vector<TestRun> found_;
  PrintedRuns printed_;
  TestRun run_;
  size_t cases_left_ = max_test_cases;
};

}  // namespace mayfly::review
