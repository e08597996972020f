// Finds test runners in all that a check prints, as it comes, and keeps none of the text.

#pragma once

#include <string_view>

#include "review/tests/runners/cargo_output.h"
#include "review/tests/runners/go_output.h"
#include "review/tests/runners/node_output.h"
#include "review/tests/runners/summaries.h"
#include "review/tests/runners/tap.h"

namespace mayfly::review {

class ConsoleReader {
 public:
  // With `expects_tap`, results count even if they have neither a plan nor a version.
  explicit ConsoleReader(bool expects_tap = false) : tap_(!expects_tap) {}

  void read(std::string_view bytes);
  PrintedRuns finish();

 private:
  void end_line();

  std::string line_;
  Summaries summaries_;
  GoOutput go_;
  CargoOutput cargo_;
  NodeOutput node_;
  TapReader tap_;
};

}  // namespace mayfly::review
