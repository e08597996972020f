// How another `mayfly` on the host reaches a live task's supervisor. The socket lies in the task's
// folder, which only the user can enter and no workbench has.

#pragma once

#include "task/counter.h"
#include "task/task.h"

namespace mayfly::task {

// The supervisor's side.
Result<Counter> open_operator_line(const os::Dir& folder);
Result<> serve_operator(Task& task);

// The other side. The words are one of:
//
//   checkpoint
//   heed                 read the orders; see obedience.h
//   stop CODE MESSAGE
//   those of decisions.cpp and driving.cpp
Result<os::Fd> call_supervisor(store::Store& store, const std::string& id, const Strings& words);

// Waits for the answer, also while the task is still being prepared. Nothing if it ends first.
Result<std::optional<Response>> ask_supervisor(store::Store& store, const std::string& id,
                                               const Strings& words);

}  // namespace mayfly::task
