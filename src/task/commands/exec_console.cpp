#include "task/commands/exec_console.h"

#include <sys/socket.h>

#include <array>
#include <csignal>

#include "os/signals.h"
#include "os/wire.h"
#include "task/runner/relay.h"

namespace mayfly::task {
namespace {

class ConsolePump {
 public:
  // This side's ends of the pipes.
  ConsolePump(const Console& console, os::Fd input, int output, int errors)
      : console_(console),
        input_(std::move(input)),
        relays_{Relay(console.input, input_.get()), Relay::to_user(output, console.output),
                Relay::to_user(errors, console.errors)} {}

  // Until `call` is answered and all output is passed on, or nobody reads that any more.
  Result<bool> run(int call) {
    std::optional<os::RawTerminal> raw;
    std::optional<os::Signals> signals;
    if (console_.is_interactive()) {
      // Whatever ends this process has to restore the terminal first.
      signals = TRY(os::Signals::watch({SIGWINCH, SIGINT, SIGTERM, SIGHUP, SIGQUIT}));
      raw.emplace(console_.input);
    }
    for (bool is_answered = false;
         !is_answered || !relays_[1].is_done() || !relays_[2].is_done();) {
      if (is_answered || !os::is_foreground(console_.input)) relays_[0] = Relay(-1, -1);
      if (relays_[0].is_done()) input_.reset();
      std::array<pollfd, 5> watched{{relays_[0].awaited(),
                                     relays_[1].awaited(),
                                     relays_[2].awaited(),
                                     {.fd = is_answered ? -1 : call, .events = POLLIN},
                                     {.fd = signals ? signals->fd() : -1, .events = POLLIN}}};
      TRY(checked(os::retry([&] { return ::poll(watched.data(), watched.size(), -1); }), "wait"));
      if (watched[1].events == POLLOUT && (watched[1].revents & POLLERR) != 0) return false;
      for (size_t index = 0; index < relays_.size(); ++index) {
        if (watched.at(index).revents != 0) relays_.at(index).step();
      }
      is_answered |= watched[3].revents != 0;
      if (watched[4].revents == 0) continue;
      if (signals->next() != SIGWINCH) return false;
      const std::string size = os::encode(os::window_size(console_.output));
      ::send(call, size.data(), size.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    return true;
  }

 private:
  const Console& console_;
  os::Fd input_;
  std::array<Relay, 3> relays_;
};

}  // namespace

Result<ExecResult> exec_on_console(const TaskClient& task, const ExecRequest& request,
                                   const Console& console) {
  os::FdPair input = TRY(os::make_pipe());
  TRY(os::set_nonblocking(input.second.get()));
  if (request.max_output) {
    CapturedCommand command = TRY(CapturedCommand::start(task, request, input.first));
    input.first.reset();
    TRY(ConsolePump(console, std::move(input.second), -1, -1).run(command.fd()));
    return command.finish();
  }
  os::FdPair output = TRY(os::make_pipe());
  os::FdPair errors = TRY(os::make_pipe());
  const std::array streams{input.first.get(), output.second.get(), errors.second.get()};
  const os::Fd call = TRY(task.exec(request, streams));
  for (os::Fd* passed : {&input.first, &output.second, &errors.second}) passed->reset();
  ConsolePump pump(console, std::move(input.second), output.first.get(), errors.first.get());
  if (TRY(pump.run(call.get()))) return await_exec(call);
  return ExecResult{.exit_code = 128 + SIGPIPE};
}

}  // namespace mayfly::task
