// A person's answer to a request, from another `mayfly` on the host. Whoever holds the task's lock
// journals it: its supervisor, or the answering process itself once the task has ended.

#pragma once

#include "task/counter.h"
#include "task/requests.h"
#include "task/task.h"

namespace mayfly::task {

struct Answered {
  std::string task;
  ApprovalRequest request;
  std::optional<std::string> output;  // Of a proposal that was released.
};

// `id` is a request's whole id. Refuses one that no longer waits. Approving a proposal runs it,
// and a failure of the tool is an Error::Kind::fault.
Result<Answered> answer_request(const Host& host, store::Store& store, const std::string& id,
                                const Decision& decision);

// The supervisor's side, for words on the operator's line.
bool is_decision(const Strings& words);
Result<Response> obey_decision(Task& task, const Strings& words);

}  // namespace mayfly::task
