// Looks a task over while its command runs: keeps its record up to date, takes the periodic
// checkpoints, and acts when a budget is nearly spent.

#pragma once

#include "task/state/task.h"

namespace mayfly::task {

class BudgetMonitor final : public Service {
 public:
  explicit BudgetMonitor(Task& task)
      : task_(task),
        stopwatch_(task.loop.clock()),
        earlier_(task.recorder.record().usage.command_time) {}

  // The command's, through all the workbenches of one attempt.
  Stopwatch& stopwatch() { return stopwatch_; }
  void record_time() {
    task_.recorder.record().usage.command_time = earlier_ + stopwatch_.elapsed();
  }

  Result<> update() override;
  os::Deadline next_update() const override;

 private:
  Result<> look_at(Budget budget);

  Task& task_;
  Stopwatch stopwatch_;
  Duration earlier_;
  Duration last_checkpoint_{};
  Duration last_save_{};
  std::map<Budget, double> last_seen_;
};

}  // namespace mayfly::task
