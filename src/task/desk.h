// What a task may ask of its supervisor, with `mayfly task`: a small, fixed table, at a limited
// rate. Nothing in it widens the task.

#pragma once

#include "model/json.h"
#include "task/counter.h"
#include "task/supervise.h"
#include "task/task.h"
#include "task/toolbox.h"

namespace mayfly::task {

// As `mayfly task tools --json` lists it.
Json tool_document(const Tool& tool);

// Puts this executable on the PATH of a workbench.
void offer_mayfly(sandbox::Blueprint& blueprint, os::Environment& variables);

class Desk {
 public:
  Desk(Task& task, Counter counter) : task_(task), counter_(std::move(counter)), toolbox_(task) {}

  // Adds what has to be served while the command runs.
  Result<> attend(Supervision& supervision);

  // Once the workbench has ended.
  Result<> close();

  // One from outside the workbench, as the user's, has no limit on its rate.
  Result<> take(Strings words, Caller caller, bool is_from_inside = true);

 private:
  bool can_afford(double price);

  Task& task_;
  Counter counter_;
  Toolbox toolbox_;
  double debt_ = 0;
  os::Clock::time_point paid_ = os::Clock::now();
};

// From inside a workbench.
Result<Response> call_desk(const Strings& words);

// The same in two steps. Returns the connection, for await_response.
Result<os::Fd> place_desk_call(const Strings& words);

}  // namespace mayfly::task
