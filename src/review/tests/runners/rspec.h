// The report of `rspec --format json`.

#pragma once

#include <string_view>

#include "review/tests/test_run.h"

namespace mayfly::review {

// Not `is_reported` unless the text is a whole report.
TestRun parse_rspec(std::string_view json);

}  // namespace mayfly::review
