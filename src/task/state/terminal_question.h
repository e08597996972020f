// Puts a request to the person at Mayfly's own terminal.
//
// A task's output may reach that terminal, and can make it send keys. So approving takes a number
// that is made for the question, earlier keys are dropped, and the terminal's modes are reset
// first. The supervisor holds the task's output back for as long as a question stands.

#pragma once

#include "task/rpc/approval_requests.h"
#include "task/runner/console.h"

namespace mayfly::task {

class TerminalQuestion {
 public:
  // Nothing if there is no terminal, if the task gets its keys, or if the task's output could
  // reach it by way of another program.
  static std::optional<TerminalQuestion> ask(const Console& console, const std::string& task,
                                             const ApprovalRequest& request);

  int fd() const { return terminal_.get(); }
  const std::string& request() const { return request_; }

  // Once fd() is readable. Nothing until there is an answer; an error if the terminal is lost.
  Result<std::optional<Decision>> read_answer();

 private:
  Result<> prompt();

  os::Fd terminal_;
  std::string request_;
  std::string code_;
  std::string typed_;
};

}  // namespace mayfly::task
