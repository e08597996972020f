// Says in words what the checks have shown.

#pragma once

#include "model/record/task_record.h"

namespace mayfly {

// An agent learns nothing of a held-out check but its status.
enum class Audience { person, task };

// A few lines, such as "fixes 2 failing tests, adds 3 that fail on the base, 214 still pass". None
// if no check ran.
Strings evidence_lines(const TaskRecord& record, Audience audience = Audience::person);

// The tests behind those numbers, such as "broken: tests/a.py::test_one", with at most `limit` of
// each kind.
Strings test_lines(const CheckResult& check, size_t limit);

// Both, for all checks.
std::string evidence_text(const TaskRecord& record, Audience audience);

CheckResult as_seen_by(Audience audience, const CheckResult& check);

}  // namespace mayfly
