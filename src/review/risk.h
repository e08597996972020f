// Which changes a reviewer should read first: those that will run without being asked to.

#pragma once

#include <vector>

#include "model/record/task_record.h"

namespace mayfly::review {

// Fills in each change's risk, and sorts the riskiest first.
void rank_by_risk(std::vector<Change>& changes);

}  // namespace mayfly::review
