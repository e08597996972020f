// How a task's start and end are told, by its supervisor or by a command that finds it without one.

#pragma once

#include "model/spec/spec.h"
#include "store/store.h"
#include "task/rpc/requests.h"
#include "task/rpc/rpc.h"

namespace mayfly::task {

Event created_event(const Spec& spec, const store::SpecSnapshot& spec_snapshot);
Event ended_event(const TaskRecord& record);

// For a call that needs the task to be live.
Failure task_has_ended(const TaskRecord& record);

// For a request that was never served. Only a command gets an answer, since its caller takes
// silence to mean that it may have run.
void turn_away(const TaskRecord& ended, const ControlRequest& request, PendingCall& call);

}  // namespace mayfly::task
