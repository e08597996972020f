// The runners whose output can be read one line at a time, by a table of patterns.

#pragma once

#include <optional>
#include <string_view>

#include "review/tests/runners/results.h"

namespace mayfly::review {

struct SummaryPattern;

class Summaries {
 public:
  // Whether the line is one of these runners', or is a test's output that one of them quotes.
  bool read(std::string_view line);
  PrintedRuns finish();

 private:
  struct Tally {
    TestRun named;
    TestRun counted;
    uint64_t total = 0;
    uint64_t starts = 0;
    uint64_t unfinished = 0;
  };

  void apply(const SummaryPattern& pattern, std::string_view line);
  static void add_counts(Tally& tally, std::string_view line);

  std::map<TestRunner, Tally> tallies_;
  std::optional<TestRunner> quoting_;
};

}  // namespace mayfly::review
