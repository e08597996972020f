// The Test Anything Protocol, with subtests. One stream may hold several documents.

#pragma once

#include <optional>
#include <string_view>

#include "review/tests/test_run.h"

namespace mayfly::review {

class TapReader {
 public:
  // Among other output, only a document with a plan or a version counts.
  explicit TapReader(bool is_among_other_output) : is_among_other_output_(is_among_other_output) {}

  // Whether the line belongs to a document.
  bool read(std::string_view line);
  TestRun finish();

 private:
  // A test's line, with what its YAML block adds.
  struct Point {
    size_t indent = 0;
    std::string name;
    TestOutcome outcome = TestOutcome::passed;
    bool is_suite = false;
    bool is_assertion = false;  // Of the test that the last heading names.
  };

  bool read_yaml(std::string_view text, size_t indent);
  bool read_point(std::string_view text, size_t indent);
  void read_plan(uint64_t count);
  void end_point();
  void add_assertion(TestOutcome outcome);
  void end_document();

  bool is_among_other_output_;
  TestRun run_;

  // Of the present document.
  TestRun document_;
  std::vector<std::pair<size_t, size_t>> levels_;  // Each open indentation, and its first case.
  std::optional<Point> point_;
  std::optional<size_t> yaml_indent_;
  std::optional<uint64_t> planned_;
  uint64_t points_ = 0;
  std::string heading_;
  bool has_case_for_heading_ = false;
  bool has_version_ = false;
};

TestRun parse_tap(std::string_view text);

}  // namespace mayfly::review
