// Finds where a source file defines its tests, to tie the names in a report to their code.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "review/weakening/source_text.h"

namespace mayfly::review::weakening {

struct TestDefinition {
  std::string name;
  Span span;  // With the decorators or attributes above it.
  bool is_documentation = false;
};

// They do not overlap: a subtest is part of its test.
std::vector<TestDefinition> test_definitions(const SourceText& source);

// A reported name without its parameters or subtests.
std::string_view test_function(std::string_view name);

// The names that the definition of a reported test may have, the likeliest first.
std::vector<std::string_view> definition_names(std::string_view name);

}  // namespace mayfly::review::weakening
