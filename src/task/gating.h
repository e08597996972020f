// Puts a task's captured work through the gates. A gate that breaks down has the status `error`,
// which delivers nothing.

#pragma once

#include "task/harvest.h"
#include "task/stored_work.h"
#include "task/task.h"

namespace mayfly::task {

// Refuses an excuse that cannot apply, and a scanner or rules that are not there.
Result<> admit_gates(const Host& host, const Spec& spec);

// Has the log and the store mask the values that the secrets gate looks for.
void mask_own_secrets(Task& task);

// A signal to Mayfly is noted in task.stop.
std::vector<GateResult> run_gates(Task& task, const Harvest& harvested);

// For a task whose supervisor died, and with it what only the supervisor knew of its secrets.
std::vector<GateResult> run_gates_late(const Host& host, const Spec& spec, StoredWork& work,
                                       const Harvest& harvested);

}  // namespace mayfly::task
