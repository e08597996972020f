// Compares a check's tests on the base and on the result.

#pragma once

#include "model/record/task_record.h"
#include "review/tests/test_run.h"
#include "review/work_diff.h"

namespace mayfly::review {

// Fills in the counts, and `fixed`, `broken`, `lost`, `added` and `excused` if there is a `before`.
// A test that was renamed or moved is not lost, and goes by its new name.
TestSummary compare_tests(const TestRun* before, const TestRun& after, const WorkDiff& diff,
                          const Strings& may_change);

}  // namespace mayfly::review
