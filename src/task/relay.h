// Moves bytes from one descriptor to another inside a poll loop, holding at most one read's worth.
// A reader that stalls holds up the writer, and never the loop.

#pragma once

#include <poll.h>

#include <string>
#include <string_view>

#include "os/error.h"

namespace mayfly::task {

class Relay {
 public:
  // Either may be -1: there is nothing to read, or what is read goes no further.
  Relay(int from, int to) : from_(from), to_(to) {}

  // What to wait for before step().
  pollfd awaited() const;

  // Reads or writes once. Returns what was newly read, valid until the next call.
  std::string_view step();

  // Queues bytes as if they had been read.
  void inject(std::string_view bytes);

  // Queues `bytes` in place of what step() has just read, and returns them as it would have.
  std::string_view replace(std::string_view bytes);

  void stop_reading() { from_ = -1; }
  void stop_writing();
  bool is_holding() const { return !held_.empty(); }
  bool is_done() const { return from_ < 0 && held_.empty(); }

 private:
  int from_;
  int to_;
  std::string buffer_;
  std::string_view held_;
};

}  // namespace mayfly::task
