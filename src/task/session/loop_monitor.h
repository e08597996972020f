// Shows the loop detector what a running task does, and acts on what it finds.

#pragma once

#include <set>
#include <span>

#include "llm/growth_detector.h"
#include "llm/loop_detector.h"
#include "task/state/task.h"
#include "workspace/fingerprint.h"

namespace mayfly::task {

class LoopMonitor {
 public:
  explicit LoopMonitor(Task& task) : task_(task), detector_(task.context.spec.loops) {}

  // Once for each model call, before it is admitted. It may warn the agent, or stop the task.
  Result<> observe(std::span<const ToolStep> new_steps);

 private:
  workspace::Fingerprint look();
  Result<> act_on(const llm::DetectedLoop& loop);
  void note_growth(const Strings& paths, std::span<const ToolStep> steps);
  void note_once(std::string_view opening, std::string_view rest);

  Task& task_;
  llm::LoopDetector detector_;
  std::optional<workspace::Fingerprinter> fingerprinter_;  // From the first call on.

  // At the last call.
  std::optional<os::Clock::time_point> time_;
  Duration cpu_{};
  std::string ignored_;

  std::set<std::string> tools_;
  llm::GrowthDetector tool_growth_{10};
  llm::GrowthDetector file_growth_{20};
};

}  // namespace mayfly::task
