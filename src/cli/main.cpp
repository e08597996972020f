#include <fcntl.h>

#include <csignal>

#include "cli/parser.h"
#include "drill/actors.h"
#include "gateway/errand.h"
#include "gateway/serve.h"
#include "sandbox/guest.h"
#include "sandbox/init.h"
#include "server/chores.h"
#include "task/tool_runner.h"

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
  return parsed.verb->run({host, output, std::move(parsed.given), std::move(parsed.command)});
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
  if (argc == 2 && arguments[0] == mayfly::sandbox::init_argument) {
    return mayfly::sandbox::init_main();
  }
  if (argc == 2 && arguments[0] == mayfly::sandbox::guest_argument) {
    return mayfly::sandbox::guest_main();
  }
  if (argc == 2 && arguments[0] == mayfly::gateway::gateway_argument)
    mayfly::gateway::gateway_main();
  if (argc == 2 && arguments[0] == mayfly::gateway::errand_argument) {
    return mayfly::gateway::errand_main(mayfly::os::current_environment());
  }
  if (argc == 2 && arguments[0] == mayfly::task::tool_runner_argument) {
    return mayfly::task::tool_runner_main(mayfly::os::current_environment());
  }
  if (argc == 2 && arguments[0] == mayfly::server::chore_argument) {
    mayfly::cli::settle_process();
    return mayfly::server::chore_main(mayfly::os::current_environment());
  }
  if (argc > 2 && arguments[0] == mayfly::drill::actor_argument) {
    return mayfly::drill::actor_main(arguments, mayfly::os::current_environment());
  }
  return mayfly::cli::run_command_line(arguments);
}
