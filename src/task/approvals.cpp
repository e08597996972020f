#include "task/approvals.h"

#include <algorithm>

#include <fmt/core.h>

#include "task/checkpoints.h"
#include "task/escalation.h"

namespace mayfly::task {
namespace {

constexpr size_t max_waiting_requests = 8;
constexpr int max_times_turned_down = 3;
constexpr int max_unanswered_requests = 32;

Result<> outcome_of(const Decision& decision, const Petition& petition) {
  if (decision.ruling == Ruling::approved) return {};
  std::string what = "nobody answered in time";
  if (decision.ruling == Ruling::withdrawn) what = "it was withdrawn, because " + decision.reason;
  if (decision.ruling == Ruling::denied) {
    what = "a person denied it" + (decision.reason.empty() ? "" : ": " + decision.reason);
  }
  return refuse(fmt::format("approval.{}", to_name(decision.ruling)),
                fmt::format("the request to {} is refused: {}", petition.action, what),
                "Go on without it. If you cannot, say so with `mayfly task blocked REASON`.");
}

Strings waiting_ids(const Task& task) {
  Strings ids;
  for (const ApprovalRequest& request : task.record.requests) {
    if (task.approvals != nullptr && task.approvals->holds(request.id)) ids.push_back(request.id);
  }
  return ids;
}

}  // namespace

Result<std::string> request_approval(Task& task, Petition petition, Decided decided) {
  if (task.approvals != nullptr) {
    return task.approvals->request(std::move(petition), std::move(decided));
  }
  return refuse("approval.withdrawn", "the task's workbench has ended");
}

Result<> withdraw_request(Task& task, const std::string& id, const std::string& why) {
  if (task.approvals != nullptr && task.approvals->holds(id)) {
    TRY(task.approvals->decide(id, {Ruling::withdrawn, why}));
  }
  return {};
}

Result<> withdraw_requests(Task& task, RequestKind kind, const std::string& why) {
  for (const ApprovalRequest& request : std::vector(task.record.requests)) {
    if (request.petition.kind == kind) TRY(withdraw_request(task, request.id, why));
  }
  return {};
}

Result<> announce_request(Task& task, const ApprovalRequest& request) {
  const bool is_proposal = request.petition.kind == RequestKind::proposal;
  const std::string message =
      fmt::format("the task {} to {}", is_proposal ? "proposes" : "asks", request.petition.action);
  task.approvals->tell(fmt::format("{}. Read it with `mayfly approvals`{}, then: mayfly approve {}",
                                   printable(message), is_proposal ? "" : " in another terminal",
                                   request.id));
  return escalate(task, "approval", fmt::format("{} (request {})", message, request.id),
                  request.id);
}

Result<> Approvals::attend(Supervision& supervision) {
  console_ = supervision.console;
  poller_ = TRY(Poller::open());
  supervision.services.push_back({poller_.fd(), [this] { return hear_terminal(); }});
  supervision.holds_output = [this] { return question_.has_value(); };
  supervision.excused_time = [this] { return take_excused_time(); };
  supervision.review = [this, own = supervision.review](Duration elapsed) -> Result<Review> {
    return review(own ? TRY(own(elapsed)) : Review());
  };
  return {};
}

Result<> Approvals::close() {
  is_closed_ = true;
  for (const std::string& id : waiting_ids(task_)) {
    TRY(withdraw_request(task_, id, "its workbench ended"));
  }
  return {};
}

Result<> Approvals::refuse_flood(const Petition& petition) const {
  if (is_closed_ || task_.stop) return refuse("approval.withdrawn", "the task is ending");
  for (const std::string& id : waiting_ids(task_)) {
    if (find_request(task_.record, id)->petition.digest != petition.digest) continue;
    return refuse("approval.waiting", "the same request already waits for a person",
                  "Wait for its answer.");
  }
  if (waiting_.size() >= max_waiting_requests) {
    return refuse("approval.too_many", fmt::format("{} requests already wait", waiting_.size()),
                  "Wait for their answers.");
  }
  const auto earlier = turned_down_.find(petition.digest);
  if ((earlier != turned_down_.end() && earlier->second >= max_times_turned_down) ||
      unanswered_ >= max_unanswered_requests) {
    return refuse("approval.too_many", "a person has been asked too often without approving",
                  "Go on without it. If you cannot, say so with `mayfly task blocked REASON`.");
  }
  return {};
}

Result<std::string> Approvals::request(Petition petition, Decided decided) {
  TRY(refuse_flood(petition));
  for (std::string* text : {&petition.action, &petition.target, &petition.data}) {
    *text = task_.log.masked(*text);
  }
  const ApprovalRequest request =
      add_request(task_.record, std::move(petition), task_.spec.approval_timeout);
  ++unanswered_;
  // So that close() takes it out of the record, should the next steps fail.
  waiting_[request.id] = [](const Result<>& /*outcome*/) { return Result<>(); };
  TRY(task_.save({requested_event(request)}));
  TRY(announce_request(task_, request));
  waiting_[request.id] = std::move(decided);
  return request.id;
}

Result<Ruling> Approvals::decide(const std::string& id, Decision decision) {
  const ApprovalRequest request = *find_request(task_.record, id);
  const Decided decided = std::move(waiting_.extract(id).mapped());
  if (!decision.by.empty()) {
    unanswered_ = 0;
    credit_ = task_.spec.approval_timeout;
    if (os::unix_milliseconds() >= request.expires) decision = {Ruling::expired};
    if (task_.stop) decision = {Ruling::withdrawn, "the task is ending"};
  }
  const bool is_approved = decision.ruling == Ruling::approved;
  int& times = turned_down_[request.petition.digest];
  times = is_approved ? 0 : times + (decision.ruling == Ruling::withdrawn ? 0 : 1);

  // A question on the screen stays the last thing there, so it is put again after other news.
  question_.reset();
  TRY(task_.save({settle_request(task_.record, request.id, decision)},
                 is_approved ? store::Durability::power_loss : store::Durability::process_crash));
  tell(fmt::format("the request {} is {}", request.id, to_name(decision.ruling)));
  if (is_approved) TRY(try_checkpoint(task_, CheckpointCause::approval, request.id));
  TRY(decided(outcome_of(decision, request.petition)));
  return decision.ruling;
}

void Approvals::tell(const std::string& line) const {
  if (question_ || !task_.announce) return;
  task_.announce(console_.is_interactive() && !is_closed_ ? line + "\r" : line);
}

Result<Review> Approvals::review(Review wanted) {
  for (const std::string& id : waiting_ids(task_)) {
    if (task_.stop) TRY(withdraw_request(task_, id, "the task is ending"));
    if (holds(id) && find_request(task_.record, id)->expires <= os::unix_milliseconds()) {
      TRY(decide(id, {Ruling::expired}));
    }
  }
  for (const std::string& id : waiting_ids(task_)) {
    const Duration left(find_request(task_.record, id)->expires - os::unix_milliseconds());
    wanted.next = std::min(wanted.next.value_or(left), left);
  }
  TRY(ask_at_terminal());
  waiting_since_ = waiting_.empty() ? std::nullopt : os::Deadline(os::Clock::now());
  return wanted;
}

Duration Approvals::take_excused_time() {
  if (!waiting_since_) return {};
  const os::Clock::duration waited = std::min(os::Clock::now() - *waiting_since_, credit_);
  credit_ -= waited;
  excused_ += waited;
  const Duration whole = std::chrono::floor<Duration>(excused_);
  excused_ -= whole;
  return whole;
}

Result<> Approvals::ask_at_terminal() {
  if (question_ || waiting_.empty() || has_lost_terminal_) return {};
  question_ = TerminalQuestion::ask(console_, task_.record.handle(),
                                    *find_request(task_.record, waiting_ids(task_).front()));
  return question_ ? poller_.add(question_->fd()) : Result<>();
}

Result<> Approvals::hear_terminal() {
  if (!question_) return {};
  const std::string id = question_->request();
  const Result<std::optional<Decision>> answer = question_->read_answer();
  if (!answer) {
    question_.reset();
    has_lost_terminal_ = true;
    tell("answer from another terminal: mayfly approve " + id);
  } else if (*answer) {
    TRY(decide(id, **answer));
  }
  return {};
}

}  // namespace mayfly::task
