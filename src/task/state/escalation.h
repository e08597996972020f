// Tells the task's owner that a person is needed, by the spec's `escalate` command.

#pragma once

#include "os/process.h"
#include "task/state/context.h"
#include "task/state/recorder.h"

namespace mayfly::task {

class Escalator {
 public:
  Escalator(const TaskContext& context, Recorder& recorder)
      : context_(context), recorder_(recorder) {}

  // Starts the command and does not wait. Whatever becomes of it, the task goes on. `request` is
  // the id of one that waits for approval.
  Result<> escalate(const std::string& code, const std::string& message,
                    const std::string& request = {});

  // For a task that has ended: escalates if it now needs a person, unlocks its folder, and waits a
  // while for every command that was started.
  Result<> finish();

 private:
  Result<os::AsyncCommand> start(const std::string& code, const std::string& message,
                                 const std::string& request) const;
  Event report_failure(const std::string& why) const;

  const TaskContext& context_;
  Recorder& recorder_;
  std::vector<os::AsyncCommand> jobs_;
};

}  // namespace mayfly::task
