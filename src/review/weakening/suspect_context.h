// What is known of a check that passed on the result.

#pragma once

#include <optional>
#include <set>

#include "model/spec/spec.h"
#include "review/tests/test_run.h"
#include "review/work_diff.h"

namespace mayfly::review {

struct SuspectContext {
  std::string objective;
  Argv command;
  bool failed_on_base = false;
  std::string base_output;   // Its tail.
  bool is_reported = false;  // A known runner reported its tests.
  bool ended_early = false;
  bool has_lost_tests = false;
  std::vector<TestCase> fixed;
  std::optional<std::set<std::string, std::less<>>> opened;  // The tracked files that it read.
};

}  // namespace mayfly::review
