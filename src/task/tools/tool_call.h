// One call of a tool, and what is said and recorded of it, whoever performs it: the supervisor, or
// the person who releases a proposal.

#pragma once

#include "store/tool_calls.h"
#include "task/rpc/rpc.h"
#include "task/tools/tool_runner.h"

namespace mayfly::task {

struct ToolCall {
  const Tool* tool = nullptr;
  ToolArguments arguments;
  store::CallRow row;

  // False for a read that nothing counts and that has no key to be known by.
  bool is_in_ledger = true;

  // The most rows that its tool may have.
  int64_t uses() const;
};

// Checks the arguments. Without a key, a write's is derived from them, and a read's is random.
Result<ToolCall> prepare_call(const TaskRecord& record, const Tool& tool,
                              const Strings& assignments, const std::string& key);

// As prepare_call takes them.
Strings assignments_of(const ToolCall& call);

Failure used_up(const ToolCall& call);

// Refuses a call that a sibling or a fork has made meanwhile, and one too many.
Result<> claim(store::Store& store, const ToolCall& call,
               const std::optional<store::CallRow>& seen);

ApprovalDetails petition_for(const ToolCall& call, bool is_repeat);

// Moves a write's entry in `effects` on. One that is over stays, and a repeat gets a new one.
void set_effect(TaskRecord& record, const ToolCall& call, EffectStatus status);

Event call_event(EventType type, const ToolCall& call);

// In the ledger. A call that was not done gives back its place, as `before` it.
Result<> record_outcome(store::Store& store, ToolCall& call, const ToolOutcome& outcome,
                        const std::optional<store::CallRow>& before);

// In the record, for a call whose effect is `unknown`. Returns what to journal. The outcome's
// output is not looked at.
Event note_outcome(TaskRecord& record, const ToolCall& call, const ToolOutcome& outcome);

// The JSON has "tool", "key", "status", "output", "message" and "replayed".
Result<Response> response_for(const ToolCall& call, const ToolOutcome& outcome);
Response recorded_response(const store::CallRow& row, bool is_replay);

}  // namespace mayfly::task
