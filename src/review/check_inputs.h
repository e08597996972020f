// Finds the edits by which a task could have made a check easier to pass.

#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "model/spec/spec.h"
#include "review/work_diff.h"

namespace mayfly::review {

// The files among the check's inputs that the task changed or deleted, and those it added that a
// tool obeys without being told to. A new test is neither. `opened` has the tracked files that the
// check read, if that is known.
Strings modified_inputs(const CheckSpec& check, const WorkDiff& diff,
                        const std::optional<std::set<std::string, std::less<>>>& opened);

}  // namespace mayfly::review
