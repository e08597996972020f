// Finds source code that passes a check without doing what the check asks for.

#pragma once

#include "review/weakening/suspect_context.h"

namespace mayfly::review {

// At most 20, each with an added line as its evidence.
std::vector<Finding> find_suspects(const WorkDiff& diff, const SuspectContext& context);

}  // namespace mayfly::review
