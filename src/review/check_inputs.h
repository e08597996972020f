// Finds the edits by which a task could have made a check easier to pass.

#pragma once

#include <vector>

#include "model/record/task_record.h"
#include "model/spec/spec.h"

namespace mayfly::review {

// The files among the check's inputs that the task changed or deleted, and those it added that a
// test runner obeys without being told to. A new test is neither.
Strings modified_inputs(const CheckSpec& check, const std::vector<Change>& changes);

}  // namespace mayfly::review
