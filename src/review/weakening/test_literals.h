// The literals of the tests that failed on the base.

#pragma once

#include "review/weakening/suspects.h"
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

}  // namespace mayfly::review::weakening
