// The time that counts against a program's limit. It does not pass before the program starts, or
// while the task is paused, suspended or waiting for a person.

#pragma once

#include "task/runner/event_loop.h"

namespace mayfly::task {

class Stopwatch {
 public:
  // Stops the time for as long as it lives.
  class Hold {
   public:
    explicit Hold(Stopwatch& stopwatch) : stopwatch_(stopwatch) { stopwatch.stop(); }
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold() { stopwatch_.start(); }

   private:
    Stopwatch& stopwatch_;
  };

  explicit Stopwatch(const Clock& clock) : clock_(clock) {}

  // It runs while it has been started once more than it has been stopped.
  void start() {
    if (--stops_ == 0) since_ = clock_.now();
  }
  void stop() {
    if (stops_++ == 0) earlier_ += clock_.now() - since_;
  }

  Duration elapsed() const {
    return std::chrono::floor<Duration>(stops_ > 0 ? earlier_ : earlier_ + (clock_.now() - since_));
  }

  // When elapsed() will be `time`. Nothing while it is stopped.
  os::Deadline when(Duration time) const {
    return stops_ > 0 ? os::Deadline() : since_ + (time - earlier_);
  }

 private:
  const Clock& clock_;
  int stops_ = 1;
  os::Clock::time_point since_;
  os::Clock::duration earlier_{};
};

}  // namespace mayfly::task
