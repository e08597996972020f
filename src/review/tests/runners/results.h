// What the readers of all test runners share: their limits, and how a test gets its name.

#pragma once

#include <map>
#include <string_view>

#include "review/tests/test_run.h"

namespace mayfly::review {

// Tests beyond this many are counted, and not named.
inline constexpr size_t max_test_cases = 200'000;
inline constexpr size_t max_test_name = 512;  // And as much again for the suite.

// The name of a case that stands for a suite which could not be built, loaded or set up. The case
// is gone once the suite works.
inline constexpr std::string_view outside_any_test = "(outside any test)";

enum class TestRunner {
  cargo,
  ctest,
  go,
  googletest,
  jest,
  maven,
  mocha,
  nextest,
  node,
  pytest,
  rspec,
  tap,
  unittest,  // And doctest.
  vitest,
};

// What one runner printed, however often it ran.
struct PrintedRun {
  TestRun run;
  uint64_t starts = 0;    // How many of its opening lines were seen, if it has one.
  bool names_all = true;  // False if it counts its tests, and names at most the failures.
};
using PrintedRuns = std::map<TestRunner, PrintedRun>;

// Printable and short, and without addresses, times and the like.
std::string stable_test_name(std::string_view text);

// Makes both names stable. A test with no name is only counted.
void add_test_case(TestRun& run, std::string_view suite, std::string_view name,
                   TestOutcome outcome);

uint64_t& unnamed_count(TestRun& run, TestOutcome outcome);

// Adds `more`, whose cases came from add_test_case. Those beyond `limit` lose their names.
void append_test_run(TestRun& run, TestRun more, size_t limit = max_test_cases);

// Joins two parts of a suite, of which either may be empty.
std::string nested_suite(std::string_view outer, std::string_view inner);

// What stands before and after the last separator; without one, all stands after.
std::pair<std::string_view, std::string_view> cut_last(std::string_view text,
                                                       std::string_view separator);

}  // namespace mayfly::review
