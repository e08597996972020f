// A person's answer to a request, from another `mayfly` on the host. Whoever holds the task's lock
// journals it: its supervisor, or the answering process itself once the task has ended.

#pragma once

#include "store/store.h"
#include "task/admission/host.h"
#include "task/rpc/approval_requests.h"

namespace mayfly::task {

struct AnsweredRequest {
  std::string task;
  ApprovalRequest request;
  std::optional<std::string> output;  // Of a proposal that was released.
};

// `id` is a request's whole id. Refuses one that no longer waits. Approving a proposal runs it,
// and a failure of the tool is an Error::Kind::fault.
Result<AnsweredRequest> answer_request(const Host& host, store::Store& store, const std::string& id,
                                       const Decision& decision);

}  // namespace mayfly::task
