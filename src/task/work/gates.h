// Puts a task's captured work through the gates. A gate that breaks down has the status `error`,
// which delivers nothing.

#pragma once

#include "task/state/task.h"
#include "task/work/capture.h"

namespace mayfly::task {

// Refuses an excuse that cannot apply, and a scanner or rules that are not there.
Result<> admit_gates(const Host& host, const Spec& spec);

// Has the log and the store mask the values that the secrets gate looks for.
void mask_own_secrets(Task& task);

// Masks the names in `record` that hold a secret. Whoever stops a task by hand does not wait for a
// malware scan.
std::vector<GateResult> run_gates(Task& task, const CapturedWork& captured_work,
                                  TaskRecord& record);

struct HeldWork {
  TaskRecord& record;
  const os::Dir& folder;
  workspace::Objects& objects;
  const workspace::Base& base;
};

// For a task whose supervisor died, and with it what only the supervisor knew of its secrets.
std::vector<GateResult> run_gates_late(const Host& host, const Spec& spec, const HeldWork& work,
                                       const CapturedWork& captured_work);

}  // namespace mayfly::task
