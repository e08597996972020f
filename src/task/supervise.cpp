#include "task/supervise.h"

#include <unistd.h>

#include <array>
#include <csignal>

#include "os/wire.h"
#include "task/relay.h"

namespace mayfly::task {
namespace {

// Stops as Ctrl-Z would, and returns when continued. The kernel ignores SIGTSTP where no shell is
// there to continue the process.
void suspend(pid_t whom) {
  sigset_t stop;
  ::sigemptyset(&stop);
  ::sigaddset(&stop, SIGTSTP);
  ::kill(whom, SIGTSTP);
  ::sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  ::sigprocmask(SIG_BLOCK, &stop, nullptr);
}

class Watch {
 public:
  Watch(sandbox::Workbench& workbench, sandbox::Streams streams, const os::Signals& signals,
        const Supervision& plan)
      : workbench_(workbench),
        streams_(std::move(streams)),
        signals_(signals),
        plan_(plan),
        deadline_(plan.deadline),
        input_(plan.console.input, streams_.input.get()),
        output_(Relay::to_user(streams_.output.get(), plan.console.output)),
        errors_(Relay::to_user(streams_.errors.get(), plan.console.errors)) {}

  Result<Ending> run() {
    if (plan_.console.is_interactive()) raw_.emplace(plan_.console.input);
    while (!over_) TRY(turn());
    const Duration time = elapsed();
    TRY(drain(output_, Stream::output));
    TRY(drain(errors_, Stream::errors));
    ending_.time = time;
    return ending_;
  }

 private:
  Result<> turn() {
    // Closing a pipe is how the program learns that its input has ended.
    if (input_.is_done() && !plan_.console.terminal) streams_.input.reset();
    TRY(review());
    std::vector<pollfd> watched{input_.awaited(),
                                output_.awaited(),
                                errors_.awaited(),
                                {.fd = input_.is_holding() ? -1 : plan_.typing, .events = POLLIN},
                                {.fd = signals_.fd(), .events = POLLIN},
                                {.fd = workbench_.fd(), .events = POLLIN}};
    if (plan_.holds_output && plan_.holds_output()) watched[1].fd = watched[2].fd = -1;
    const size_t first_service = watched.size();
    for (const Service& service : plan_.services) watched.push_back({service.fd, POLLIN});
    const size_t first_passing = watched.size();
    if (plan_.passing_services) plan_.passing_services->list(watched);
    const auto wait = [&] {
      return ::poll(watched.data(), watched.size(),
                    os::milliseconds_until(os::earlier(deadline_, next_review_)));
    };
    TRY(checked(os::retry(wait), "wait for the task"));
    if (plan_.excused_time) excuse(plan_.excused_time());

    if (watched[0].revents != 0) on_input();
    if (watched[1].revents != 0) TRY(on_output(output_, Stream::output));
    if (watched[2].revents != 0) TRY(on_output(errors_, Stream::errors));
    if (watched[3].revents != 0) on_typing();
    if (watched[4].revents != 0) on_signal(signals_.next().value_or(0));
    if (plan_.passing_services) {
      TRY(plan_.passing_services->serve(std::span(watched).subspan(first_passing)));
    }
    for (size_t index = 0; index < plan_.services.size(); ++index) {
      if (watched[first_service + index].revents != 0) TRY(plan_.services[index].serve());
    }
    if (watched[5].revents != 0 && !over_) TRY(on_news());
    if (!over_ && deadline_ && os::Clock::now() >= *deadline_) stop(at_deadline_, SIGTERM);
    return {};
  }

  Duration elapsed() const {
    return std::chrono::duration_cast<Duration>(os::Clock::now() - started_);
  }

  // A program that is being stopped gains nothing.
  void excuse(Duration time) {
    if (ending_.cause != Ending::Cause::exit || at_deadline_ != Ending::Cause::deadline) return;
    started_ += time;
    if (deadline_) *deadline_ += time;
  }

  Result<> review() {
    if (!plan_.review) return {};
    const Review wanted = TRY(plan_.review(elapsed()));
    const os::Clock::time_point now = os::Clock::now();
    next_review_ = wanted.next ? os::Deadline(now + *wanted.next) : std::nullopt;
    if (wanted.stop_after && ending_.cause == Ending::Cause::exit) {
      at_deadline_ = Ending::Cause::review;
      deadline_ = os::earlier(deadline_, now + *wanted.stop_after);
    }
    return {};
  }

  void on_input() {
    // In the background, reading the terminal would stop the supervisor.
    if (!input_.is_holding() && !os::is_foreground(plan_.console.input)) {
      input_.stop_reading();
    } else {
      input_.step();
    }
  }

  // Returns whether anything was read.
  Result<bool> on_output(Relay& relay, Stream stream) {
    bool has_read = false;
    const std::string_view bytes = relay.step([&](std::string_view read) {
      has_read = !read.empty();
      return plan_.render ? plan_.render(stream, read) : std::string(read);
    });
    if (!bytes.empty() && !TRY(plan_.on_output(stream, bytes))) {
      if (ending_.cause == Ending::Cause::exit) ending_.cause = Ending::Cause::output;
      relay.stop_reading();
      destroy();
    }
    return has_read || relay.is_holding();
  }

  void on_typing() {
    std::array<char, max_typing_size> bytes;
    const ssize_t size = ::read(plan_.typing, bytes.data(), bytes.size());
    if (size <= 0) return;
    if (const auto typing = os::decode<Typing>({bytes.data(), static_cast<size_t>(size)})) {
      os::set_window_size(streams_.output.get(), typing->size);
      input_.inject(typing->keys);
    }
  }

  void on_signal(int number) {
    if (asks_to_stop(number)) {
      if (ending_.cause == Ending::Cause::exit) ending_.signal = number;
      stop(Ending::Cause::signal, number == SIGINT ? SIGINT : SIGTERM);
    } else if (number == SIGTSTP) {
      workbench_.signal(SIGSTOP);
      pause(::getpid());
    } else {
      copy_window_size();
    }
  }

  Result<> on_news() {
    ending_.status = TRY(workbench_.next());
    over_ = ending_.status.has_value();
    if (over_) return {};
    if (plan_.console.is_interactive()) {
      pause(0);  // The whole job, as the terminal would have done.
    } else {
      workbench_.signal(SIGCONT);
    }
    return {};
  }

  // Time spent suspended does not count.
  void pause(pid_t whom) {
    const os::Clock::time_point since = os::Clock::now();
    raw_.reset();
    suspend(whom);
    if (plan_.console.is_interactive()) raw_.emplace(plan_.console.input);
    const auto suspended = os::Clock::now() - since;
    started_ += suspended;
    if (deadline_) *deadline_ += suspended;
    copy_window_size();
    workbench_.signal(SIGCONT);
  }

  void copy_window_size() const {
    if (!plan_.console.is_interactive()) return;
    os::set_window_size(streams_.output.get(), os::window_size(plan_.console.output));
  }

  // Asks the first time; the second time it does not ask.
  void stop(Ending::Cause cause, int number) {
    if (ending_.cause != Ending::Cause::exit) {
      destroy();
      return;
    }
    ending_.cause = cause;
    deadline_ = os::Clock::now() + grace;
    workbench_.signal(number);
    workbench_.signal(SIGCONT);
  }

  void destroy() {
    workbench_.destroy();
    over_ = true;
  }

  // No writer is left, so the first empty read is the end. The user's reader is waited for, unless
  // the task was stopped or a signal comes; the log gets everything either way.
  Result<> drain(Relay& relay, Stream stream) {
    for (;;) {
      while (relay.is_holding()) {
        std::array<pollfd, 2> watched{{relay.awaited(), {.fd = signals_.fd(), .events = POLLIN}}};
        ::poll(watched.data(), watched.size(), ending_.cause == Ending::Cause::exit ? -1 : 100);
        if (watched[0].revents != 0) {
          relay.step();
        } else if (const int number = signals_.next().value_or(0); asks_to_stop(number)) {
          ending_ = {Ending::Cause::signal, ending_.status, number};
        } else if (ending_.cause != Ending::Cause::exit) {
          relay.stop_writing();
        }
      }
      if (relay.is_done() || !TRY(on_output(relay, stream))) return {};
    }
  }

  sandbox::Workbench& workbench_;
  sandbox::Streams streams_;
  const os::Signals& signals_;
  const Supervision& plan_;
  os::Clock::time_point started_ = os::Clock::now();
  os::Deadline deadline_;
  Ending::Cause at_deadline_ = Ending::Cause::deadline;
  os::Deadline next_review_;
  Relay input_;
  Relay output_;
  Relay errors_;
  std::optional<os::RawTerminal> raw_;
  Ending ending_;
  bool over_ = false;
};

}  // namespace

Result<os::Signals> watch_signals() {
  return os::Signals::watch({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH});
}

bool asks_to_stop(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

Result<Ending> supervise(sandbox::Workbench& workbench, sandbox::Program program,
                         const os::Signals& signals, const Supervision& supervision) {
  program.terminal = supervision.console.terminal;
  if (program.terminal) program.separate_errors = supervision.console.errors >= 0;
  Result<Ending> ending =
      Watch(workbench, TRY(workbench.start(program)), signals, supervision).run();
  if (!ending) workbench.destroy();
  return ending;
}

}  // namespace mayfly::task
