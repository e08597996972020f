#include "llm/polling_detector.h"

#include <algorithm>

namespace mayfly::llm {
namespace {

// A task may be paused, or its machine asleep, between two calls.
constexpr Duration max_interval = std::chrono::minutes(10);

// Over a shorter time the agent's own use of the processor could pass for a build's.
constexpr Duration min_cpu_interval = std::chrono::seconds(2);

bool shows_life(const Turn& turn, const Observation& seen) {
  // A test run writes caches and uses the processor too, which says nothing of any other job.
  const bool own_doing = !turn.kind.passive &&
                         !(turn.kind.waits && seen.elapsed >= PollingDetector::rapid_poll_interval);
  const bool busy = seen.elapsed >= min_cpu_interval && seen.cpu * 2 >= seen.elapsed;
  return turn.has_steps && !own_doing && (seen.other_activity || turn.new_state || busy);
}

}  // namespace

bool PollingDetector::is_polling(const Turn& turn, const Observation& seen) {
  const Duration interval = std::min(seen.elapsed, max_interval);
  const bool alive = shows_life(turn, seen);
  job_lasts_ =
      alive || turn.kind.starts_job ? max_quiet_time : std::max(job_lasts_ - interval, Duration());
  if (alive || turn.fresh || turn.new_state) {
    quiet_time_ = {};
    quiet_polls_ = 0;
  }
  if (turn.new_state) rapid_polls_ = 0;

  const bool looks_again = turn.kind.passive && turn.asked_before && job_lasts_ > Duration();
  if (!turn.kind.waits && !looks_again) return false;
  if (quiet_time_ >= max_quiet_time || quiet_polls_ >= max_quiet_polls) return false;
  if (interval < rapid_poll_interval) {
    if (rapid_polls_ >= max_rapid_polls) return false;
    ++rapid_polls_;
    ++quiet_polls_;
  }
  quiet_time_ += interval;
  return true;
}

}  // namespace mayfly::llm
