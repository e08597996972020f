#include "os/interrupts.h"

#include <utility>

namespace mayfly::os {
namespace {

thread_local InterruptHandler* innermost_handler = nullptr;

}  // namespace

InterruptHandler::InterruptHandler(std::function<Result<>()> handle)
    : handle_(std::move(handle)), outer_(std::exchange(innermost_handler, this)) {}

InterruptHandler::~InterruptHandler() {
  innermost_handler = outer_;
}

InterruptHandler* swap_interrupt_handler(InterruptHandler* handler) {
  return std::exchange(innermost_handler, handler);
}

Result<> check_for_interrupts() {
  if (innermost_handler == nullptr || Clock::now() < innermost_handler->due_) return {};
  // A handler is not itself interrupted.
  InterruptHandler* handler = std::exchange(innermost_handler, nullptr);
  Result<> handled = handler->handle_();
  // After a failure every check fails, so a caller cannot pass over it for long.
  if (handled) handler->due_ = Clock::now() + interrupt_interval;
  innermost_handler = handler;
  return handled;
}

Deadline next_interrupt_check(Deadline deadline) {
  return innermost_handler == nullptr ? deadline : earlier(deadline, innermost_handler->due_);
}

}  // namespace mayfly::os
