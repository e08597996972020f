// What `go test -v` and `go test -json` print.

#pragma once

#include <string_view>

#include "review/tests/test_run.h"

namespace mayfly::review {

class GoOutput {
 public:
  // Whether the line is one of go's.
  bool read(std::string_view line);
  TestRun finish();

 private:
  bool read_event(std::string_view line);
  void end_package(std::string_view package, bool passed, std::string_view remark);

  TestRun run_;
  TestRun package_;  // A package is named after its tests.
  uint64_t running_ = 0;
  bool is_verbose_ = false;
  bool has_silent_package_ = false;  // It had tests, or may have had, and showed none.
};

}  // namespace mayfly::review
