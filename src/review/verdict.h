// From the results in a task's record to its end state.

#pragma once

#include <optional>

#include "model/record/task_record.h"
#include "model/spec/spec.h"

namespace mayfly::review {

// A verdict against the task that no check could change, if there is one.
std::optional<Verdict> judge_before_checks(const Spec& spec, const TaskRecord& task);

// Accepted means that the work may be delivered.
Verdict judge(const Spec& spec, const TaskRecord& task);

// What ends a task once its checks have run on the base, if anything does.
std::optional<Verdict> judge_baseline(const TaskRecord& task);

}  // namespace mayfly::review
