// What the "spec" reporter of node:test prints, which newer versions of Node prefer to TAP.

#pragma once

#include <string_view>

#include "review/tests/test_run.h"

namespace mayfly::review {

class NodeOutput {
 public:
  // Whether the line looks like one of the reporter's.
  bool read(std::string_view line);
  TestRun finish() { return std::move(run_); }

 private:
  void read_result(size_t depth, const std::string& name, TestOutcome outcome);

  TestRun run_;
  TestRun unconfirmed_;  // Other runners print such lines too, but not the summary.
  Strings groups_;
  bool is_repeating_failures_ = false;
};

}  // namespace mayfly::review
