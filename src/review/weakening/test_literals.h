// The literals of the tests that failed on the base.

#pragma once

#include "review/weakening/suspect_context.h"
#include "review/weakening/tokens.h"

namespace mayfly::review::weakening {

struct TestLiterals {
  WordSet inputs;    // They may be passed to the code under test.
  WordSet expected;  // They may be compared with what it gives. A table's are in both sets.
  WordSet words;     // The names that those tests use.
  WordSet any;       // The literals of all tests in the same files.
};

// Where the tests have no names, or their code is not found, it takes the test files as a whole and
// the check's command.
TestLiterals literals_of_failed_tests(const WorkDiff& diff, const SuspectContext& context);

// Reads the tests once, and only if there is something to compare with them.
class LazyLiterals {
 public:
  LazyLiterals(const WorkDiff& diff, const SuspectContext& context)
      : diff_(diff), context_(context) {}

  const TestLiterals* operator->() {
    if (!literals_) literals_ = literals_of_failed_tests(diff_, context_);
    return &*literals_;
  }

 private:
  const WorkDiff& diff_;
  const SuspectContext& context_;
  std::optional<TestLiterals> literals_;
};

}  // namespace mayfly::review::weakening
