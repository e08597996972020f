// Whether the task is to stop and why, and the orders that stand.

#pragma once

#include <algorithm>
#include <optional>

#include "model/record/task_record.h"
#include "store/orders.h"

namespace mayfly::task {

enum class StopCause {
  person,   // An order or a signal. Nobody wants to wait for anything more.
  limit,    // A budget or a loop. The work is still inspected in full.
  blocked,  // The agent needs a person.
  other,
};

class StopController {
 public:
  // The first reason stands, and so does the shortest grace period.
  void request(Reason reason, StopCause cause = StopCause::other, Duration grace_period = {}) {
    grace_period_ = reason_ ? std::min(grace_period_, grace_period) : grace_period;
    is_by_person_ |= cause == StopCause::person;
    if (reason_) return;
    reason_ = std::move(reason);
    cause_ = cause;
  }

  bool is_requested() const { return reason_.has_value(); }
  const Reason& reason() const { return *reason_; }

  // A stop outranks every other verdict.
  Verdict verdict() const {
    return {cause_ == StopCause::blocked ? State::blocked : State::stopped, reason_};
  }

  // Whether slow work of Mayfly's own, such as a scan or a checkpoint, is to be given up too.
  bool is_urgent() const { return is_by_person_ || (reason_ && cause_ != StopCause::limit); }
  bool is_by_person() const { return is_by_person_; }

  // How long a program has to end by itself.
  Duration grace_period() const { return grace_period_; }
  void end_grace_period() { grace_period_ = {}; }

  // As last read from the store.
  const store::Orders& orders() const { return orders_; }
  void set_orders(const store::Orders& orders) { orders_ = orders; }

 private:
  std::optional<Reason> reason_;
  StopCause cause_ = StopCause::other;
  Duration grace_period_{};
  bool is_by_person_ = false;
  store::Orders orders_;
};

// The reason of a stop with StopCause::blocked.
inline constexpr const char* blocked_code = "agent.blocked";

}  // namespace mayfly::task
