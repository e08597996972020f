// Finds code that gives a failing test the answer that it expects, and nothing more.

#pragma once

#include <string_view>
#include <vector>

#include "review/weakening/source_edit.h"
#include "review/weakening/test_literals.h"

namespace mayfly::review::weakening {

// Adds findings until there are `limit`.
void find_special_cases(const SourceEdit& edit, std::string_view objective, LazyLiterals& failed,
                        size_t limit, std::vector<Finding>& findings);

}  // namespace mayfly::review::weakening
