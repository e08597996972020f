// A reviewer's workbench: a disposable one on the captured work, with a new home and the way to its
// own model. It has none of the task's variables, secrets, network rules, tools or guest API.

#pragma once

#include "agents/review_prompt.h"
#include "task/runner/program_runner.h"
#include "task/state/task.h"

namespace mayfly::task {

// The same for every reviewer of one capture.
struct ReviewedWork {
  agents::ReviewSubject subject;
  std::string layer;  // Over the base.
  std::string diff_file;
};

// Runs the spec's reviewer number `index`, for at most what is left of the task's time.
Result<RunResult> run_in_reviewer_workbench(Task& task, size_t index, const ReviewedWork& work,
                                            const std::string& prompt, RunConfig config);

}  // namespace mayfly::task
