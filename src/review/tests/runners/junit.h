// JUnit XML, in the dialects of pytest, Vitest, GoogleTest, CTest, Surefire and Gradle.

#pragma once

#include <string_view>

#include "review/tests/test_run.h"

namespace mayfly::review {

// Not `is_reported` unless the root is <testsuite> or <testsuites>. A report that is cut off or
// malformed has `ended_early`, and the cases before the fault.
TestRun parse_junit(std::string_view xml);

}  // namespace mayfly::review
