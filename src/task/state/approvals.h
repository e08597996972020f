// Asks a person to allow one action of a live task, without ever waiting for them.
//
// An answer comes by the control socket or from Mayfly's own terminal, neither of which a
// workbench can reach. A request's id is never told to the task.

#pragma once

#include <functional>
#include <map>

#include "task/rpc/approval_requests.h"
#include "task/runner/program_runner.h"
#include "task/state/checkpoints.h"
#include "task/state/escalation.h"
#include "task/state/terminal_question.h"

namespace mayfly::task {

// Called exactly once, after the decision is in the journal, and before the workbench's gateway
// and guest API are taken down. `outcome` is success if the action may now be done, once; a
// checkpoint has then been taken. Otherwise it is a refusal fit to pass on to the task, with the
// code "approval.denied", "approval.expired" or "approval.withdrawn". An error from it ends the
// task.
using Decided = std::function<Result<>(Result<> outcome)>;

// It takes requests only between open() and close(), while a program runs.
class Approvals final : public Service {
 public:
  Approvals(const TaskContext& context, Recorder& recorder, const StopController& stop,
            Checkpointer& checkpoints, Escalator& escalator, const Clock& clock)
      : context_(context),
        recorder_(recorder),
        stop_(stop),
        checkpoints_(checkpoints),
        escalator_(escalator),
        clock_(clock) {}

  void open(const Console& console, ProgramRunner& runner, Stopwatch& stopwatch);
  Result<> close();

  // Returns the request's id. If this fails, `decided` is never called: an Error::Kind::refusal is
  // for the task to hear (the same request already waits, too many do, it has been turned down too
  // often, the task is stopping), and any other error ends the task.
  Result<std::string> request(ApprovalDetails details, Decided decided);

  bool holds(const std::string& id) const { return waiting_.contains(id); }

  // Returns how it really ended: an answer may come too late.
  Result<Ruling> decide(const std::string& id, Decision decision);

  // Does nothing for a request that no longer waits. `why` follows "withdrawn, because".
  Result<> withdraw(const std::string& id, const std::string& why);

  // Tells the user and the owner of a request that is in the record.
  Result<> announce(const ApprovalRequest& request);

  Result<> update() override;
  os::Deadline next_update() const override;
  void watch(std::vector<pollfd>& watched) override;
  Result<> on_ready(std::span<const pollfd> watched) override;
  Result<> on_orders(const store::Orders& orders) override;

 private:
  Strings waiting_ids() const;
  Result<> refuse_flood(const ApprovalDetails& details) const;
  void tell(const std::string& line) const;
  void account_for_waiting();
  Result<> release_approved();

  const TaskContext& context_;
  Recorder& recorder_;
  const StopController& stop_;
  Checkpointer& checkpoints_;
  Escalator& escalator_;
  const Clock& clock_;

  Console console_;
  ProgramRunner* runner_ = nullptr;  // Null while closed.
  Stopwatch* stopwatch_ = nullptr;
  std::map<std::string, Decided> waiting_;
  std::vector<std::pair<ApprovalDetails, Decided>> approved_;  // Until the task is thawed.
  std::optional<TerminalQuestion> question_;
  bool has_lost_terminal_ = false;

  std::map<std::string, int> turned_down_;  // By digest.
  int unanswered_ = 0;                      // Requests made since a person last answered one.

  // Waiting is not charged to budget.time. But a task can work on while it waits, so this much is
  // all that it gains until a person answers.
  os::Clock::duration credit_{};
  std::optional<Stopwatch::Hold> hold_;
  os::Clock::time_point held_since_;
};

// Whether the orders end the task's tool calls, and why they do.
inline bool forbids_tools(const store::Orders& orders) {
  return orders.ends_task() || orders.revoked || orders.frozen;
}
inline constexpr const char* tools_forbidden = "a person has taken the task's tools away";

}  // namespace mayfly::task
