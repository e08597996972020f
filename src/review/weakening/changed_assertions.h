// Shows a person how a task changed a check's inputs.

#pragma once

#include "review/work_diff.h"

namespace mayfly::review {

// The changed lines of these files, as "tests/a.py:12: - old" and "tests/a.py:12: + new", with the
// assertions first. Of a source file only its inline tests count. At most 40, then "and N more".
Strings changed_assertions(const WorkDiff& diff, const Strings& paths);

}  // namespace mayfly::review
