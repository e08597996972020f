// Decides whether an agent is going round in circles; docs/loops.md has the rules. It reads no
// clock and no file, and its memory is bounded however long the task runs.

#pragma once

#include "control/loop_counters.h"
#include "control/waiting.h"
#include "model/spec.h"

namespace mayfly::control {

struct Loop {
  enum class Action { warn, stop };

  Action action = Action::warn;
  std::string_view key;     // Of [loops].
  std::string_view advice;  // For the agent.
  Diagnosis diagnosis;
};

class LoopDetector {
 public:
  explicit LoopDetector(const LoopsSpec& limits) : limits_(limits) {}

  // Once for each model call. A stop comes only while a warning of the same key stands.
  std::optional<Loop> observe(const Observation& seen);

 private:
  LoopsSpec limits_;
  TurnReader reader_;
  Waiting waiting_;
  Repeats repeats_;
  SameError same_error_;
  Reverts reverts_;
  IdleCalls idle_calls_;
};

}  // namespace mayfly::control
