// The steps of a task's path, in the order in which run.cpp takes them. See also checks.h.

#pragma once

#include "task/task.h"

namespace mayfly::task {

// Makes the task's folders and finds or builds its base, from the commit in its record.
Result<> provision(Task& task);

Result<> run_command(Task& task, const Console& console);

// Captures the work, and passes it through the gates.
Result<> inspect(Task& task);

Result<> deliver(Task& task);

// Stores the verdict, and removes all that does not outlast the task.
Result<> conclude(Task& task, Verdict verdict);

Event created_event(const Spec& spec, const store::Contract& contract);
Event ended_event(const TaskRecord& record);

}  // namespace mayfly::task
