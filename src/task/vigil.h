// Looks a task over while its command runs: keeps its record up to date, takes the periodic
// checkpoints, and acts when a budget is nearly spent.

#pragma once

#include "task/supervise.h"
#include "task/task.h"

namespace mayfly::task {

class Vigil {
 public:
  explicit Vigil(Task& task) : task_(task), earlier_(task.record.usage.command_time) {}

  // As Supervision::review.
  Result<Review> review(Duration elapsed);

  // By the command, in all its runs.
  void set_time_used(Duration elapsed) { task_.record.usage.command_time = earlier_ + elapsed; }

 private:
  Result<> look_at(Budget budget);

  Task& task_;
  Duration earlier_;
  Duration last_checkpoint_{};
  Duration last_save_{};
  std::map<Budget, double> last_seen_;
};

}  // namespace mayfly::task
