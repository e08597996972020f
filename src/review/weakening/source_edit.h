// A changed source file without its inline tests, and the lines that the task added to it.

#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "review/weakening/source_text.h"
#include "review/work_diff.h"

namespace mayfly::review::weakening {

struct SourceEdit {
  const FileEdit& file;
  bool is_test = false;  // A new test or helper of tests.
  SourceText before;
  SourceText after;
  std::vector<size_t> added;  // In order. A line from another source file is not among them.

  bool adds_any_of(size_t first_line, size_t last_line) const;
  bool adds(size_t line) const { return adds_any_of(line, line); }

  // "what: `the line`".
  Finding finding(size_t line, std::string_view rule, std::string_view what) const;
};

// Only one is in memory at a time. Files without added lines are left out.
void for_each_source_edit(const WorkDiff& diff,
                          const std::function<void(const SourceEdit&)>& visit);

}  // namespace mayfly::review::weakening
