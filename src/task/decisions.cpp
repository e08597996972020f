// The words are one of:
//
//   decide REQUEST RULING REASON BY
//   released REQUEST END PROBLEM ATTEMPTS

#include "task/decisions.h"

#include <poll.h>

#include <thread>

#include <fmt/core.h>

#include "review/masking.h"
#include "store/orders.h"
#include "store/requests.h"
#include "task/approvals.h"
#include "task/checkpoints.h"
#include "task/operator_line.h"
#include "task/proposals.h"
#include "task/recovery.h"
#include "task/redacting.h"
#include "task/stored_work.h"
#include "task/tool_grants.h"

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

Decision decision_in(const Strings& words) {
  return {words[2] == "approved" ? Ruling::approved : Ruling::denied, words[3], words[4]};
}

Result<> obey_for_proposal(store::Store& store, TaskRecord& record, const Spec& spec,
                           const Strings& words) {
  const std::string& id = words[1];
  if (words[0] == "released") {
    const ToolOutcome outcome{.end = from_name<ToolEnd>(words[2]).value_or(ToolEnd::unknown),
                              .problem = words[3],
                              .attempts = parse_integer<int64_t>(words[4]).value_or(0)};
    return conclude_proposal(store, record, spec, id, outcome);
  }
  const ApprovalRequest* request = find_request(record, id);
  if (request == nullptr || request->petition.kind != RequestKind::proposal) {
    return not_waiting(store, record.id, id);
  }
  return decide_proposal(store, record, spec, id, decision_in(words));
}

// Has the words obeyed by the task's supervisor, or here if it has none.
Result<> have_obeyed(const Host& host, store::Store& store, const std::string& task,
                     const Strings& words) {
  while (!TRY(ask_supervisor(store, task, words))) {
    if (const std::optional<os::Dir> folder = TRY(store.try_claim(task))) {
      TRY(recover(host, store, task, *folder));
      TaskRecord record = TRY(store.find(task));
      if (is_live(record.state())) continue;  // It is on a cluster, and has a new supervisor.
      return obey_for_proposal(store, record, TRY(stored_spec(store, task)), words);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return {};
}

// The kill switch reaches it as it would a call of the supervisor's.
ToolOutcome perform(store::Store& store, const TaskRecord& record, ToolRunner runner,
                    const ToolJob& job) {
  constexpr int look_again_milliseconds = 20;
  Result<> allowed = require_tools_allowed(store, record);
  if (!allowed) return {ToolEnd::not_done, allowed.error().message};
  if (!runner.send(job)) return {ToolEnd::not_done, "the process to run it died"};
  for (pollfd done{runner.fd(), POLLIN}; ::poll(&done, 1, look_again_milliseconds) <= 0;) {
    allowed = require_tools_allowed(store, record);
    if (!allowed) return {ToolEnd::unknown, "it was cut off, because " + allowed.error().message};
  }
  return runner.receive();
}

Result<std::string> release_proposal(const Host& host, store::Store& store,
                                     const TaskRecord& record, const Strings& approval) {
  const std::string& id = approval[1];
  const Spec spec = TRY(stored_spec(store, record.id));
  Result<ToolCall> call = proposed_call(store, record, spec, id);
  if (!call) {
    const bool waits = find_request(TRY(store.find(record.id)), id) != nullptr;
    return waits ? Failure(call.error()) : not_waiting(store, record.id, id);
  }
  TRY(require_releasable(host, store, record, *call));
  ToolJob job = TRY(job_for(host, spec, *call->tool, call->arguments));
  job.task = record.id;
  job.key = call->row.key;
  ToolRunner runner = TRY(ToolRunner::start(host));
  os::Fd lock = TRY(store::lock_to_release(TRY(store.tasks().make_dir(record.id, 0700))));

  TRY(have_obeyed(host, store, record.id, approval));
  // Again, since a busy supervisor may have taken long to answer.
  const Result<> releasable = require_releasable(host, store, record, *call);
  const ToolOutcome outcome = releasable
                                  ? perform(store, record, std::move(runner), job)
                                  : ToolOutcome{ToolEnd::not_done, releasable.error().message};
  lock.reset();
  TRY(have_obeyed(host, store, record.id,
                  {"released", id, std::string(to_name(outcome.end)), outcome.problem,
                   std::to_string(outcome.attempts)}));
  if (outcome.end != ToolEnd::not_done) TRY(record_outcome(store, *call, outcome, std::nullopt));
  if (outcome.end == ToolEnd::succeeded) return outcome.output;

  if (outcome.end == ToolEnd::failed) {
    return Failure(Error{Error::Kind::fault, "tool.failed",
                         fmt::format("the tool {} failed: {}", call->tool->name, outcome.problem),
                         shortened(trim(outcome.output), 2048)});
  }
  Error error = response_for(*call, outcome).error();
  error.hint = outcome.end == ToolEnd::not_done
                   ? "The proposal waits again, with a new id: see `mayfly approvals`."
                   : "Look whether it has happened. Mayfly will not repeat it.";
  return Failure(std::move(error));
}

}  // namespace

Result<Answered> answer_request(const Host& host, store::Store& store, const std::string& id,
                                const Decision& decision) {
  if (decision.reason.size() > max_decision_reason_size) {
    return refuse("usage", "the reason is over 2 KiB", "Shorten it.");
  }
  const std::string task(cut(id, '-').first);
  if (!TRY(store.knows(task))) return no_such_request(id);
  const TaskRecord record = TRY(store.find(task));
  const ApprovalRequest* request = find_request(record, id);
  if (request == nullptr) return not_waiting(store, task, id);

  redact_writes(store, task, host.environment);
  const Strings words{"decide", id, std::string(to_name(decision.ruling)),
                      review::masked(decision.reason), decision.by};
  Answered answered{task, *request};
  if (request->petition.kind == RequestKind::proposal && decision.ruling == Ruling::approved) {
    answered.output =
        TRY(release_proposal(host.for_repository(record.repository), store, record, words));
  } else {
    TRY(have_obeyed(host, store, task, words));
  }
  return answered;
}

bool is_decision(const Strings& words) {
  return (words[0] == "decide" || words[0] == "released") && words.size() == 5;
}

Result<Response> obey_decision(Task& task, const Strings& words) {
  const std::string& id = words[1];
  Decision decision = decision_in(words);
  decision.reason = task.log.masked(decision.reason);  // The task hears it.
  if (words[0] == "decide" && decision.ruling == Ruling::approved && task.orders.paused) {
    return refuse("task.paused", "the task is paused, so nothing is done for it",
                  "First run: mayfly thaw " + task.record.id);
  }
  if (words[0] == "decide" && task.approvals != nullptr && task.approvals->holds(id)) {
    if (TRY(task.approvals->decide(id, decision)) == decision.ruling) return Response{};
    return not_waiting(task.store, task.record.id, id);
  }
  TRY(obey_for_proposal(task.store, task.record, task.spec, words));
  if (decision.ruling == Ruling::approved && task.record.state() == State::running) {
    TRY(try_checkpoint(task, CheckpointCause::approval, id));
  }
  return Response{};
}

}  // namespace mayfly::task
