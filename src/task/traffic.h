// What the gateway's records mean for the journal and for a task's own record.

#pragma once

#include "gateway/record.h"
#include "model/event.h"
#include "model/record.h"
#include "task/reach.h"

namespace mayfly::task {

Event traffic_event(const gateway::Record& traffic);

// Updates `effects`, `denied` and `notes`, which all stay short; the journal has the rest. Returns
// whether anything changed.
bool tally(TaskRecord& task, const Reach& reach, const gateway::Record& traffic);

// The same for a request that has just been `requested` or `approved`.
bool tally_approval(TaskRecord& task, const gateway::Record& traffic, EffectStatus status);

// Drops the connections that were announced and never made, once the gateway has finished.
void close_tally(TaskRecord& task);

}  // namespace mayfly::task
