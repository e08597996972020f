// Calls that are only recorded, and what happens when a person releases one.
//
// The person's own process performs it, with their environment, whether or not the task still
// lives. Only the bookkeeping before and after is done by whoever holds the task's lock.

#pragma once

#include "task/admission/host.h"
#include "task/rpc/approval_requests.h"
#include "task/tools/tool_call.h"

namespace mayfly::task {

// Takes a use, and adds a request that waits until it is answered. `seen` is the same call, of
// unknown outcome.
Result<ApprovalRequest> add_proposal(const Host& host, store::Store& store, TaskRecord& record,
                                     ToolCall& call, const std::optional<store::CallRow>& seen);

// The call that a request stands for. Refuses it if the digests disagree.
Result<ToolCall> proposed_call(store::Store& store, const TaskRecord& record, const Spec& spec,
                               const std::string& request);

// Refuses a proposed call whose tool is revoked or has expired, or whose program has changed.
Result<> require_releasable(const Host& host, store::Store& store, const TaskRecord& record,
                            const ToolCall& call);

// By the lock's holder, for a request that waits. After an approval, the call counts as started.
Result<> decide_proposal(store::Store& store, TaskRecord& record, const Spec& spec,
                         const std::string& request, const Decision& decision);

// By the lock's holder, once the call has ended. One that did nothing waits again, with a new id.
Result<> conclude_proposal(store::Store& store, TaskRecord& record, const Spec& spec,
                           const std::string& request, const ToolOutcome& outcome);

}  // namespace mayfly::task
