// Child processes. A child gets exactly the descriptors and variables listed for it, default signal
// handling, and SIGKILL when its parent dies.

#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/clock.h"
#include "os/environment.h"
#include "os/fd.h"
#include "os/text.h"

namespace mayfly::os {

struct Command {
  std::string program;  // A path: nothing is searched.
  Strings arguments;    // Including the program's name.
  Environment environment;
  std::string directory;  // Empty for the current one.

  // What the child has as 0, 1, 2 and so on. -1, and any of the first three left out, is /dev/null.
  std::vector<int> descriptors;

  int namespaces = 0;  // CLONE_NEW* flags.

  // Runs in the child just before exec, on the parent's memory: it may make system calls and
  // nothing else. It returns false with errno set to fail the spawn.
  std::function<bool()> before_exec;
};

struct ExitStatus {
  int code = 0;    // As a shell reports it: 128 + signal, if one ended the process.
  int signal = 0;  // Zero if it exited.

  static ExitStatus from_wait_status(int status);
  bool ok() const { return code == 0; }
  void fields(auto& visit) { visit(code, signal); }
};

// Kills and reaps the process when destroyed, unless it was waited for or released.
class Child {
 public:
  Child() = default;
  Child(pid_t pid, Fd pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}
  Child(Child&& other) noexcept = default;
  Child& operator=(Child&& other) noexcept;
  ~Child() { end(); }

  pid_t pid() const { return pid_; }

  // Readable once the process has ended.
  int pidfd() const { return pidfd_.get(); }

  void signal(int number) const;
  Result<ExitStatus> wait();

  // Leaves reaping to the caller.
  pid_t release();

 private:
  void end();

  pid_t pid_ = -1;
  Fd pidfd_;
};

// Returns once the child has called exec. A failure to make the process has the code
// "process.clone"; one to run the program, "process.exec".
Result<Child> spawn(const Command& command);

struct Output {
  ExitStatus status;
  std::string out;
  std::string err;  // Only its beginning, if there was much.
};

// A started command whose output is collected later, so that several can run at once.
class AsyncCommand {
 public:
  // Standard input is `input`, unless command.descriptors gives one. Standard output is collected,
  // unless it gives that too.
  static Result<AsyncCommand> start(Command command, std::string_view input = {});

  // Output over `limit`, or a passed deadline ("process.timeout"), kills the command.
  Result<Output> finish(size_t limit, Deadline deadline = {});

 private:
  std::string name_;
  Child child_;
  Fd out_;
  Fd err_;
};

}  // namespace mayfly::os
