// Finds code that gives a failing test the answer that it expects, and nothing more.

#pragma once

#include <deque>
#include <vector>

#include "review/weakening/source_edit.h"
#include "review/weakening/suspects.h"

namespace mayfly::review::weakening {

// Adds findings until there are `limit`.
void find_special_cases(const std::deque<SourceEdit>& edits, const WorkDiff& diff,
                        const SuspectContext& context, size_t limit,
                        std::vector<Finding>& findings);

}  // namespace mayfly::review::weakening
