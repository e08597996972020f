#include <fcntl.h>

#include <csignal>

#include "builtin/loop.h"
#include "cli/manual.h"
#include "cli/parser.h"
#include "cluster/protocol.h"
#include "drill/actors.h"
#include "gateway/errand.h"
#include "gateway/serve.h"
#include "pod/keeper.h"
#include "pod/relay.h"
#include "sandbox/guest.h"
#include "sandbox/init.h"
#include "server/chores.h"
#include "task/apply_recovery.h"
#include "task/builtin_protocol.h"
#include "task/reattach.h"
#include "task/tool_runner.h"
#include "workspace/quick_index.h"

namespace mayfly::cli {
namespace {

// Undoes what a careless parent may have left, before anything is opened.
void settle_process() {
  for (int fd = 0; fd < 3; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
  (void)::signal(SIGCHLD, SIG_DFL);
  (void)::signal(SIGPIPE, SIG_IGN);
  (void)::signal(SIGXFSZ, SIG_IGN);
}

std::vector<Verb> all_verbs() {
  std::vector<Verb> verbs;
  for (const auto group :
       {start_verbs, setup_verbs, look_verbs, take_verbs, drive_verbs, continue_verbs, decide_verbs,
        stop_verbs, proof_verbs, mcp_verbs, serve_verbs, tidy_verbs, inside_verbs}) {
    for (Verb& verb : group()) verbs.push_back(std::move(verb));
  }
  return verbs;
}

Result<Exit> dispatch(const Strings& arguments, os::Environment environment, const Output& output) {
  const std::vector<Verb> verbs = all_verbs();
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == manual_argument || first == complete_argument) {
    const Strings words(arguments.begin() + 1, arguments.end());
    TRY(Output::print(first == manual_argument ? manual_page(verbs)
                                               : completions(verbs, words, environment)));
    return Exit::success;
  }
  Parsed parsed = TRY(parse(verbs, arguments));
  if (parsed.verb == nullptr) {
    TRY(Output::print(parsed.text));
    return arguments.empty() ? Exit::refused : Exit::success;
  }
  const std::string directory = parsed.given.contains("-C") ? parsed.given["-C"].back() : "";
  if (parsed.verb->name != "serve") {
    environment.erase(task::token_variable);
    environment.erase(task::read_token_variable);
  }
  const task::Host host = TRY(task::Host::from(std::move(environment), directory));
  const auto settle_applies = [&] {
    for (const std::string& line : task::settle_interrupted_applies(host))
      output.remark("mayfly: " + printable(line) + "\n");
  };
  const bool is_urgent = parsed.verb->group == "Stop";  // The kill switch waits for nothing.
  if (!is_urgent) settle_applies();
  Result<Exit> exit =
      parsed.verb->run({host, output, std::move(parsed.given), std::move(parsed.command)});
  if (is_urgent) settle_applies();
  return exit;
}

// The executable is also each of the processes that Mayfly starts, by a hidden first argument.
std::optional<int> play_role(std::string_view role) {
  if (role == sandbox::init_argument) return sandbox::init_main();
  if (role == sandbox::guest_argument) return sandbox::guest_main();
  if (role == gateway::gateway_argument) gateway::gateway_main();
  if (role == gateway::errand_argument) return gateway::errand_main(os::current_environment());
  if (role == task::tool_runner_argument) return task::tool_runner_main(os::current_environment());
  if (role == task::builtin_protocol::agent_argument) return builtin::agent_main();
  settle_process();
  if (role == server::chore_argument) return server::chore_main(os::current_environment());
  if (role == task::reattach_argument) return task::reattach_main(os::current_environment());
  if (role == cluster::keeper_argument) return pod::keeper_main(os::current_environment());
  if (role == cluster::relay_argument) return pod::relay_main(os::current_environment());
  if (role == cluster::halt_argument) return pod::halt_main(os::current_environment());
  return std::nullopt;
}

int run_command_line(const Strings& arguments) {
  settle_process();
  os::Environment environment = os::current_environment();
  const Output output(wants_json(arguments), environment);
  const Result<Exit> exit = dispatch(arguments, std::move(environment), output);
  if (!exit) output.error(exit.error());
  return static_cast<int>(exit ? *exit : exit_for(exit.error()));
}

}  // namespace
}  // namespace mayfly::cli

// An exception here is a broken invariant or exhausted memory. Aborting leaves the task to
// recovery.
int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const mayfly::Strings arguments(argv + (argc > 0 ? 1 : 0), argv + argc);
  if (argc == 2) {
    if (const std::optional<int> status = mayfly::cli::play_role(arguments[0])) return *status;
  }
  if (argc > 2 && arguments[0] == mayfly::drill::actor_argument) {
    return mayfly::drill::actor_main(arguments, mayfly::os::current_environment());
  }
  if (argc > 2 && arguments[0] == mayfly::workspace::change_hook_argument) {
    return mayfly::workspace::change_hook_main(arguments, mayfly::os::current_environment());
  }
  return mayfly::cli::run_command_line(arguments);
}
