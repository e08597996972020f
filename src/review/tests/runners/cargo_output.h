// What `cargo test` prints. It has no report for machines on a stable compiler.

#pragma once

#include <map>
#include <string_view>

#include "review/tests/test_run.h"

namespace mayfly::review {

class CargoOutput {
 public:
  // Whether the line is one of cargo's or of its test harness.
  bool read(std::string_view line);
  TestRun finish();

 private:
  bool read_test(std::string_view line);
  void note(std::string_view name, TestOutcome outcome);
  void end_program(const TestRun& counted);

  TestRun run_;
  std::string program_;
  std::map<std::string, TestOutcome> tests_;  // Of the present program.
  Strings unclear_;                           // Those of them whose name no outcome followed.
  uint64_t depth_ = 0;                        // More than 1 if a test runs a test program.
  bool is_listing_failures_ = false;
};

}  // namespace mayfly::review
