// The functions of a source file, and how each begins.

#pragma once

#include <string_view>
#include <vector>

#include "review/weakening/tokens.h"

namespace mayfly::review::weakening {

struct Function {
  std::string_view name;
  bool has_parameters = false;
  Tokens first;              // The first statement of its body.
  bool is_constant = false;  // That statement returns a constant.
};

std::vector<Function> functions_of(const SourceText& source, Tokens tokens);

}  // namespace mayfly::review::weakening
