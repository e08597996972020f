// The rules that know a suspect by its text: exits, skips, patched assertions, comparisons that
// always hold, tests for the test environment, and comments that silence a linter.

#pragma once

#include <vector>

#include "review/weakening/source_edit.h"
#include "review/weakening/suspect_context.h"

namespace mayfly::review::weakening {

// Adds findings until there are `limit`.
void find_signs(const SourceEdit& edit, const SuspectContext& context, size_t limit,
                std::vector<Finding>& findings);

}  // namespace mayfly::review::weakening
