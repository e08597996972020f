// The tool calls of a running command: each is checked, looked up in the ledger, put to a person if
// it has to be, journaled, and only then handed to a runner.

#pragma once

#include <list>

#include "task/poller.h"
#include "task/supervise.h"
#include "task/task.h"
#include "task/tool_call.h"

namespace mayfly::task {

class Toolbox {
 public:
  explicit Toolbox(Task& task) : task_(task) {}
  Toolbox(const Toolbox&) = delete;
  Toolbox& operator=(const Toolbox&) = delete;
  ~Toolbox() { task_.end_tool_calls = nullptr; }

  // Adds what has to be served while the command runs.
  Result<> attend(Supervision& supervision);

  // These answer `caller`, now or later, unless they fail.
  //
  // The words are TOOL KEY [NAME=VALUE...], with an empty KEY for a derived one.
  Result<> call(const Strings& words, Caller& caller);
  // The word is a TOOL of an MCP server, and the answer is the server's entry for it.
  Result<> describe(const Strings& words, Caller& caller);

  // Ends every call and server. A write that was running has an unknown outcome.
  Result<> end_all(const Error& why);

 private:
  struct Errand {
    ToolCall call;
    std::optional<store::CallRow> seen;  // In the ledger, from an earlier start.
    std::optional<Caller> caller;        // Until it has gone or is answered.
    bool is_description = false;
    std::string request;  // While it waits for a person.
    std::string runner;   // Its key in runners_. All tools of one server have the same.
    bool is_running = false;
    bool is_over = false;

    void end(const Result<Response>& response);
  };

  Result<> take_call(const Strings& words, Caller& caller);

  // Nothing if the call has to be made.
  Result<std::optional<Response>> consult_ledger(Errand& errand);
  Result<Response> propose(Errand& errand);
  Result<Errand*> enqueue(Errand errand, Caller& caller);
  Result<> ask_person(Errand& errand);

  Result<> serve();
  Result<> advance();
  Result<> start(Errand& errand);
  void add_known_values(ToolJob& job) const;
  Result<> finish(Errand& errand, const ToolOutcome& outcome);
  Result<> turn_away(Errand& errand, const Error& error);

  Task& task_;
  Poller poller_;
  std::list<Errand> errands_;
  std::map<std::string, ToolRunner> runners_;
  std::map<std::string, std::string> fetched_;  // As ToolOutcome's.
};

// Whether an error in serving a task is Mayfly's own, which ends the task, and not the caller's.
bool ends_task(const Error& error);

}  // namespace mayfly::task
