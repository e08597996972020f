// What the gateway's records mean for the journal and for a task's own record.

#pragma once

#include "gateway/protocol/traffic_record.h"
#include "model/record/event.h"
#include "model/record/task_record.h"
#include "task/admission/network_policy.h"

namespace mayfly::task {

Event traffic_event(const gateway::TrafficRecord& traffic);

// Updates `effects`, `denied` and `notes`, which all stay short; the journal has the rest. Returns
// whether anything changed.
bool tally(TaskRecord& task, const NetworkPolicy& policy, const gateway::TrafficRecord& traffic);

// The same for a request that has just been `requested` or `approved`.
bool tally_approval(TaskRecord& task, const gateway::TrafficRecord& traffic, EffectStatus status);

// Drops the connections that were announced and never made, once the gateway has finished.
void close_tally(TaskRecord& task);

}  // namespace mayfly::task
