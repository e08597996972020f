// Tells polling for something slow from a real loop. The two look alike, so a poll is exempt from
// loop detection for as long as there is evidence of work in the background.

#pragma once

#include "llm/turn.h"

namespace mayfly::llm {

class PollingDetector {
 public:
  // With no sign of life: no new output, no ignored file written, no processor at work.
  static constexpr Duration max_quiet_time = std::chrono::minutes(30);
  static constexpr int max_quiet_polls = 100;

  // With no change to the work, whatever the signs: each of these costs a model call.
  static constexpr Duration rapid_poll_interval = std::chrono::seconds(10);
  static constexpr int max_rapid_polls = 1000;

  bool is_polling(const Turn& turn, const Observation& seen);

 private:
  Duration job_lasts_{};  // For how much longer a job is presumed to run in the background.
  Duration quiet_time_{};
  int quiet_polls_ = 0;
  int rapid_polls_ = 0;
};

}  // namespace mayfly::llm
