// Lets a single-threaded process stay responsive through long work. Loops that can run for seconds
// call check_for_interrupts(), which now and then calls the innermost InterruptHandler, if any.

#pragma once

#include <functional>

#include "os/clock.h"
#include "os/error.h"

namespace mayfly::os {

inline constexpr Duration interrupt_interval{20};

class InterruptHandler {
 public:
  // An error from `handle` ends the work that was interrupted.
  explicit InterruptHandler(std::function<Result<>()> handle);
  InterruptHandler(const InterruptHandler&) = delete;
  InterruptHandler& operator=(const InterruptHandler&) = delete;
  ~InterruptHandler();

 private:
  friend Result<> check_for_interrupts();
  friend Deadline next_interrupt_check(Deadline deadline);

  std::function<Result<>()> handle_;
  InterruptHandler* outer_;
  Clock::time_point due_ = Clock::now() + interrupt_interval;
};

Result<> check_for_interrupts();

// For a wait that should call it: `deadline`, or sooner while there is a handler.
Deadline next_interrupt_check(Deadline deadline);

// For a switch between stacks, each of which has handlers of its own. Returns the innermost one.
InterruptHandler* swap_interrupt_handler(InterruptHandler* handler);

}  // namespace mayfly::os
