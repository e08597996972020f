// The keys of the tool calls that a task has been charged for. An agent sends its whole history
// with each request, also to the gateway of a later attempt or resume.

#pragma once

#include <span>

#include "gateway/protocol/messages.h"
#include "os/dir.h"

namespace mayfly::task {

// The latest gateway::max_known_steps of them.
Result<std::vector<uint64_t>> load_seen_steps(const os::Dir& folder);

// Before the steps are counted, so that a crash between the two counts none twice.
Result<> add_seen_steps(const os::Dir& folder, std::span<const gateway::SeenStep> steps);

}  // namespace mayfly::task
