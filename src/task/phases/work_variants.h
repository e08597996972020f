// The captured work as text, and the mixtures of it with the base that show whether its tests can
// be trusted.

#pragma once

#include "review/work_diff.h"
#include "task/state/task.h"
#include "workspace/git/trees.h"

namespace mayfly::task {

// It refers to `task`.
Result<review::WorkDiff> read_work_diff(Task& task, const workspace::Capture& capture);

// For the result: puts back the base's version of `files`, and of the tests inside `sources`.
Result<workspace::TreeEdit> restoring_inputs(Task& task, const CheckSpec& check,
                                             const review::WorkDiff& diff, const Strings& files,
                                             const Strings& sources);

struct BaseCode {
  workspace::TreeEdit edit;  // Empty if the task changed no code.
  bool has_new_tests = false;
};

// For the result: puts back the base's code, and keeps the task's tests and `excused` inputs.
Result<BaseCode> restoring_code(Task& task, const review::WorkDiff& diff, const Strings& excused);

}  // namespace mayfly::task
