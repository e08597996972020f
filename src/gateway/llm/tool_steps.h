// The tool calls, with their results, in the conversation that a request to a model carries.

#pragma once

#include <unordered_set>

#include <nlohmann/json_fwd.hpp>

#include "gateway/llm/model_api.h"
#include "gateway/protocol/messages.h"

namespace mayfly::gateway {

using StepKeys = std::unordered_set<uint64_t>;

// Those whose keys are not in `seen`, to which they are added. Any beyond max_steps_in_call are
// left for a later request. A key leaves the result out, since agents shorten old results.
std::vector<SeenStep> take_new_steps(Api api, const nlohmann::json& history, StepKeys& seen);

}  // namespace mayfly::gateway
