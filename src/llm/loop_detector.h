// Detects an agent that is stuck in a loop; docs/reference/loops.md has the rules. It reads no
// clock and no file, and its memory is bounded however long the task runs.

#pragma once

#include "llm/loop_counters.h"
#include "llm/polling_detector.h"
#include "model/spec/spec.h"

namespace mayfly::llm {

struct DetectedLoop {
  enum class Action { warn, stop };

  Action action = Action::warn;
  std::string_view key;     // Of [loops].
  std::string_view advice;  // For the agent.
  LoopDiagnosis diagnosis;
};

class LoopDetector {
 public:
  explicit LoopDetector(const LoopsSpec& limits) : limits_(limits) {}

  // Once for each model call. A stop comes only while a warning of the same key stands.
  std::optional<DetectedLoop> observe(const Observation& seen);

 private:
  LoopsSpec limits_;
  TurnReader reader_;
  PollingDetector polling_;
  RepeatCounter repeats_;
  SameErrorCounter same_error_;
  RevertCounter reverts_;
  IdleCallCounter idle_calls_;
};

}  // namespace mayfly::llm
