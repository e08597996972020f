// Where a Rust or Python source file holds tests.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "review/weakening/source_text.h"

namespace mayfly::review::weakening {

struct InlineRegion {
  Span span;         // Empty for an item without documentation: that is where it would go.
  std::string name;  // Of the item.
  std::string key;   // The same for this item in another version of the file.
  bool is_documentation = false;

  // The lines that are test code or expected output.
  std::vector<size_t> test_lines;
};

// Rust's test modules and test items, and the documentation of every other item. They are in order,
// and do not overlap.
std::vector<InlineRegion> inline_regions(const SourceText& source);

// A test line, trimmed and without its comment marks.
std::string_view test_line_text(const SourceText& source, const InlineRegion& region, size_t line);

}  // namespace mayfly::review::weakening
