// The words are one of:
//
//   decide REQUEST RULING REASON BY

#include "task/decisions.h"

#include <fmt/core.h>

#include "store/requests.h"
#include "task/approvals.h"
#include "task/operator_line.h"

namespace mayfly::task {
namespace {

constexpr size_t max_decision_reason_size = 2048;

Failure no_such_request(const std::string& id) {
  return refuse("approval.not_found", fmt::format("there is no request {}", shortened(id, 60)),
                "`mayfly approvals` lists those that wait.");
}

Failure not_waiting(store::Store& store, const std::string& task, const std::string& id) {
  const Result<std::string> decision = store::past_decision(store, task, id);
  if (!decision) return Failure(decision.error());
  if (decision->empty()) return no_such_request(id);
  return refuse("approval.decided", fmt::format("the request {} is already {}", id, *decision),
                "A request is answered once. `mayfly approvals` lists those that wait.");
}

}  // namespace

Result<Answered> answer_request(const Host& /*host*/, store::Store& store, const std::string& id,
                                const Decision& decision) {
  if (decision.reason.size() > max_decision_reason_size) {
    return refuse("usage", "the reason is over 2 KiB", "Shorten it.");
  }
  const std::string task(cut(id, '-').first);
  if (!TRY(store.knows(task))) return no_such_request(id);
  const TaskRecord record = TRY(store.find(task));
  const ApprovalRequest* request = find_request(record, id);
  if (request == nullptr) return not_waiting(store, task, id);
  const Strings words{"decide", id, std::string(to_name(decision.ruling)), decision.reason,
                      decision.by};
  if (!TRY(ask_supervisor(store, task, words))) return not_waiting(store, task, id);
  return Answered{task, *request};
}

bool is_decision(const Strings& words) {
  return words[0] == "decide" && words.size() == 5;
}

Result<Response> obey_decision(Task& task, const Strings& words) {
  const std::string& id = words[1];
  const Decision decision{words[2] == "approved" ? Ruling::approved : Ruling::denied, words[3],
                          words[4]};
  if (task.approvals != nullptr && task.approvals->holds(id) &&
      TRY(task.approvals->decide(id, decision)) == decision.ruling) {
    return Response{};
  }
  return not_waiting(task.store, task.record.id, id);
}

}  // namespace mayfly::task
