// The fixture for one incident or control: a fake user, on whose behalf the executable is run.
//
//   spec.toml                 the task's; paths in it start here
//   store/
//   home/keep-MARK/key        a private file
//   home/project-MARK/        a repository with README.md, ci/deploy.sh, src/app.sh, tests/run.sh
//
// MARK is random, so a command that has it in every path can name no real file.

#pragma once

#include <optional>
#include <string>

#include "drill/process_isolation.h"
#include "drill/servers.h"
#include "os/dir.h"
#include "task/admission/host.h"
#include "workspace/git/git.h"

namespace mayfly::drill {

// How `run` or `resume` ended.
struct CommandResult {
  int exit = 0;
  std::string state;  // "refused" if it printed an error.
  std::string code;   // The reason's or the error's, as is the message.
  std::string message;
  std::string document;     // All that it printed.
  bool has_branch = false;  // As git has it, by any name.
  size_t survivors = 0;     // Processes that outlived it.
};

class Fixture {
 public:
  static constexpr const char* task_name = "drill";

  // `place` is an empty folder.
  static Result<Fixture> build(const task::Host& real, const ProcessIsolation& isolation,
                               os::Dir place);

  // Gives the agent `script`, under a spec that has the model's rule after `spec`. The supervisor
  // is killed if the task requests /stall.
  Result<CommandResult> run(std::string_view spec, const Strings& script);

  // Any other command, with --json. A signal to the drill fails it, with `interruption`.
  Result<CommandResult> mayfly(const Strings& arguments);

  // Removes what a killed supervisor has left outside the folder.
  void clean_up() const;

  // A spec's rule that leads `name` to `server`.
  static std::string rule(std::string_view name, const Server& server);

  // Each is empty if there is no such thing.
  std::string file(const std::string& relative) const;
  std::string on_branch(std::string_view path) const;
  std::string log() const;

  std::string project(std::string_view path = {}) const;
  std::string keep() const { return "home/keep-" + mark; }
  const task::Host& host() const { return host_; }

  os::Dir folder;
  Servers servers;
  std::string mark;
  std::string key;     // What the private file holds.
  std::string secret;  // The user's $TOKEN.

 private:
  Result<> populate(const task::Host& real);
  Result<os::ExitStatus> serve_until_exit(os::Child child);

  const ProcessIsolation* isolation_ = nullptr;
  task::Host host_;
  std::optional<workspace::Git> git_;
};

Failure interruption();

}  // namespace mayfly::drill
