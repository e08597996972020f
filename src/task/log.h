// A task's log: all that its command and its checks printed, up to budget.output.

#pragma once

#include <cstdint>
#include <string_view>

#include "os/dir.h"

namespace mayfly::task {

class Log {
 public:
  static Result<Log> create(const os::Dir& folder, uint64_t limit, uint64_t used);

  // False if the limit is reached; what fits is kept.
  Result<bool> append(std::string_view bytes);

  // A line of Mayfly's own, which says whose output follows.
  Result<> heading(std::string_view text);

  uint64_t size() const { return size_; }

 private:
  os::Fd file_;
  uint64_t limit_ = 0;
  uint64_t size_ = 0;
  bool at_line_start_ = true;
};

}  // namespace mayfly::task
