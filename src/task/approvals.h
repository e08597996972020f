// Asks a person to allow one action of a live task, without ever waiting for them.
//
// An answer comes by the operator's line or from Mayfly's own terminal, neither of which a
// workbench can reach. A request's id is never told to the task.

#pragma once

#include <functional>
#include <map>

#include "task/poller.h"
#include "task/requests.h"
#include "task/supervise.h"
#include "task/task.h"
#include "task/terminal_question.h"

namespace mayfly::task {

// Called exactly once, after the decision is in the journal, and before the workbench's gateway
// and desk are taken down. `outcome` is success if the action may now be done, once; a checkpoint
// has then been taken. Otherwise it is a refusal fit to pass on to the task, with the code
// "approval.denied", "approval.expired" or "approval.withdrawn". An error from it ends the task.
using Decided = std::function<Result<>(Result<> outcome)>;

// Returns the request's id. If this fails, `decided` is never called: an Error::Kind::refusal is
// for the task to hear (the same request already waits, too many do, it has been turned down too
// often, the task is stopping), and any other error ends the task.
Result<std::string> request_approval(Task& task, Petition petition, Decided decided);

// These do nothing for a request that no longer waits. `why` follows "withdrawn, because".
Result<> withdraw_request(Task& task, const std::string& id, const std::string& why);
Result<> withdraw_requests(Task& task, RequestKind kind, const std::string& why);

// Tells the user and the owner of a request that is in the record.
Result<> announce_request(Task& task, const ApprovalRequest& request);

// The requests of one workbench. While it lives, it is task.approvals.
class Approvals {
 public:
  explicit Approvals(Task& task) : task_(task), credit_(task.spec.approval_timeout) {
    task.approvals = this;
  }
  Approvals(const Approvals&) = delete;
  Approvals& operator=(const Approvals&) = delete;
  ~Approvals() { task_.approvals = nullptr; }

  // Adds what has to be served while the program runs.
  Result<> attend(Supervision& supervision);

  // Once the workbench has ended.
  Result<> close();

  Result<std::string> request(Petition petition, Decided decided);
  bool holds(const std::string& id) const { return waiting_.contains(id); }

  // Returns how it really ended: an answer may come too late.
  Result<Ruling> decide(const std::string& id, Decision decision);

  // For a line that stays, also on a terminal that the task has made raw.
  void tell(const std::string& line) const;

 private:
  Result<> refuse_flood(const Petition& petition) const;
  Result<Review> review(Review wanted);
  Duration take_excused_time();
  Result<> ask_at_terminal();
  Result<> hear_terminal();

  Task& task_;
  Console console_;
  Poller poller_;
  std::map<std::string, Decided> waiting_;
  std::optional<TerminalQuestion> question_;
  bool has_lost_terminal_ = false;
  bool is_closed_ = false;

  std::map<std::string, int> turned_down_;  // By digest.
  int unanswered_ = 0;                      // Requests made since a person last answered one.

  // Waiting is not charged to budget.time. But a task can work on while it waits, so this much is
  // all that it gains until a person answers.
  os::Clock::duration credit_;
  os::Clock::duration excused_{};
  os::Deadline waiting_since_;
};

}  // namespace mayfly::task
