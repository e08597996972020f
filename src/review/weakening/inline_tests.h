// Tests inside source files: Rust's test modules, test items and examples, and Python's doctests.

#pragma once

#include <string>
#include <string_view>

#include "review/work_diff.h"

namespace mayfly::review {

// The modified source files in which a line of a test was changed or removed, or a test was turned
// off. A line that moved to another test, in any file, is not removed.
// Added lines can make a failing test pass too, as a function that hides the real one does.
Strings files_with_edited_tests(const WorkDiff& diff, bool counts_additions = false);

// `code` with the inline tests of `tested`, which is another version of that file.
std::string with_tests_of(std::string_view path, std::string_view code, std::string_view tested);

}  // namespace mayfly::review
