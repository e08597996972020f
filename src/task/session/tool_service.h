// The tool calls of a running command: each is checked, looked up in the ledger, put to a person if
// it has to be, journaled, and only then handed to a runner.

#pragma once

#include <list>

#include "task/runner/poller.h"
#include "task/state/task.h"
#include "task/tools/tool_call.h"

namespace mayfly::task {

class ToolService final : public Service {
 public:
  explicit ToolService(Task& task) : task_(task) {}

  Result<> open();

  // These answer `caller`, now or later, unless they fail.
  Result<> call(const guest_request::CallTool& request, PendingCall& caller);
  Result<> describe(const guest_request::DescribeTool& request, PendingCall& caller);

  // Calls start only here, once every request of the last turn has been heard.
  Result<> update() override;
  void watch(std::vector<pollfd>& watched) override { watched.push_back(readable(poller_.fd())); }
  Result<> on_ready(std::span<const pollfd> watched) override;
  Result<> on_orders(const store::Orders& orders) override;

  // Ends every call and server. A write that was running has an unknown outcome.
  Result<> end_all(const Error& why);

 private:
  struct QueuedCall {
    ToolCall call;
    std::optional<store::CallRow> seen;  // In the ledger, from an earlier start.
    std::optional<PendingCall> caller;   // Until it has gone or is answered.
    bool is_description = false;
    std::string request;  // While it waits for a person.
    std::string runner;   // Its key in runners_. All tools of one server have the same.
    bool is_running = false;
    bool is_over = false;

    void end(const Result<Response>& response);
  };

  Result<> take_call(const guest_request::CallTool& request, PendingCall& caller);

  // Nothing if the call has to be made.
  Result<std::optional<Response>> consult_ledger(QueuedCall& queued);
  Result<Response> propose(QueuedCall& queued);
  Result<QueuedCall*> enqueue(QueuedCall queued, PendingCall& caller);
  Result<> ask_person(QueuedCall& queued);

  Result<> start(QueuedCall& queued);
  void add_known_values(ToolJob& job) const;
  Result<> finish(QueuedCall& queued, const ToolOutcome& outcome);
  Result<> reject(QueuedCall& queued, const Error& error);

  Task& task_;
  Poller poller_;
  std::list<QueuedCall> queue_;
  std::map<std::string, ToolRunner> runners_;
  std::map<std::string, std::string> fetched_;  // As ToolOutcome's.
};

}  // namespace mayfly::task
