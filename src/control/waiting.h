// Tells waiting for something slow from spinning. A poll looks exactly like a loop, so it is
// excused for as long as there is reason to think that something is being waited for.

#pragma once

#include "control/turn.h"

namespace mayfly::control {

class Waiting {
 public:
  // With no sign of life: no new output, no ignored file written, no processor at work.
  static constexpr Duration max_quiet_time = std::chrono::minutes(30);
  static constexpr int max_quiet_polls = 100;

  // With no change to the work, whatever the signs: each of these costs a model call.
  static constexpr Duration hasty = std::chrono::seconds(10);
  static constexpr int max_hasty_polls = 1000;

  bool excuses(const Turn& turn, const Observation& seen);

 private:
  Duration job_lasts_{};  // For how much longer a job is presumed to run in the background.
  Duration quiet_time_{};
  int quiet_polls_ = 0;
  int hasty_polls_ = 0;
};

}  // namespace mayfly::control
