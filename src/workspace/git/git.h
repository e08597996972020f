// The user's own git program, as run on the host. It never opens a .git that a task could write.

#pragma once

#include <string>
#include <string_view>

#include "os/process.h"

namespace mayfly::workspace {

class Git {
 public:
  // With the user's configuration, on the repository found from `directory`. Hooks never run.
  static Result<Git> of_user(const os::Environment& environment, const std::string& directory);

  // With no configuration but that in `git_dir`, which must be Mayfly's own.
  Git isolated(const std::string& git_dir) const;

  // Writes new objects to `own`, and reads from `others` as well.
  Git with_objects(const std::string& own, const Strings& others) const;

  Git with_variable(const std::string& name, std::string value) const;
  Git with_setting(std::string_view assignment) const;
  Git in(std::string directory) const;

  os::Command command(const Strings& arguments) const;
  Result<os::AsyncCommand> start(const Strings& arguments, std::string_view input = {}) const;

  // Standard output. Any exit status but zero is an error that quotes git.
  Result<std::string> run(const Strings& arguments, std::string_view input = {}) const;

  // The same, with standard input or output in a file; -1 leaves either as run() has it.
  Result<std::string> run_on(const Strings& arguments, int input, int output) const;

  // For a git that would leave a lock file if it were killed. It outlives Mayfly if need be, and
  // keeps the descriptor `lock` open until it is done.
  Result<std::string> run_to_the_end(const Strings& arguments, int lock) const;

  // For a git that starts programs of the user's. They get no terminal, so one that wants to ask a
  // question fails, where it would otherwise be stopped for good.
  Result<std::string> run_unattended(const Strings& arguments, std::string_view input,
                                     Duration timeout) const;

  static Result<std::string> finish(os::AsyncCommand& job, os::Deadline deadline = {});

  const os::Environment& environment() const { return environment_; }

 private:
  std::string program_;
  Strings options_;
  os::Environment environment_;
  std::string directory_;
};

// What git said went wrong, on one line.
std::string error_summary(const os::Output& output);

}  // namespace mayfly::workspace
