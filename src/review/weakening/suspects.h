// Finds source code that passes a check without doing what the check asks for.

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/record/task_record.h"
#include "model/spec/spec.h"
#include "review/tests/test_run.h"
#include "review/work_diff.h"

namespace mayfly::review {

// What is known of a check that passed on the result.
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

// At most 20, each with an added line as its evidence.
std::vector<Finding> find_suspects(const WorkDiff& diff, const SuspectContext& context);

}  // namespace mayfly::review
