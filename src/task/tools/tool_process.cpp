#include "task/tools/tool_process.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "os/dir.h"

namespace mayfly::task {
namespace {

constexpr size_t kept_errors_size = 2 * max_tool_output_size;
constexpr int time_to_finish_ms = 500;

[[noreturn]] void follow_owner() {
  end_descendants();
  std::_Exit(0);
}

// Returns how many it could signal. An unreaped child's id cannot have been reused.
int kill_children() {
  const Result<os::Dir> proc = os::Dir::open("/proc");
  int killed = 0;
  for (const std::string& name : proc ? proc->list().value_or(Strings()) : Strings()) {
    const std::optional<pid_t> pid = parse_integer<pid_t>(name);
    siginfo_t unused{};
    if (pid &&
        ::waitid(P_PID, static_cast<id_t>(*pid), &unused, WEXITED | WNOHANG | WNOWAIT) == 0) {
      killed += ::kill(*pid, SIGKILL) == 0 ? 1 : 0;
    }
  }
  return killed;
}

// Reads what is ready, and closes the stream at its end.
void read_stream(os::Fd& stream, std::string& into) {
  std::array<char, 65536> buffer;
  const size_t count = os::read_some(stream.get(), buffer, "a tool").value_or(0U).value_or(0);
  if (count == 0) stream.reset();
  into.append(buffer.data(), count);
}

}  // namespace

// As each dies, its own children become the runner's.
void end_descendants() {
  while (::waitpid(-1, nullptr, WNOHANG) >= 0) {
    const int killed = kill_children();
    if (killed == 0) return;
    for (int count = 0; count < killed; ++count) ::waitpid(-1, nullptr, 0);
  }
}

void rest_for(Duration time) {
  pollfd owner{.fd = runner_socket, .events = POLLIN};
  if (::poll(&owner, 1, static_cast<int>(time.count())) > 0) follow_owner();
}

ToolOutcome unstarted(const Error& error) {
  const int number = error.system_error;
  return {ToolEnd::not_done, error.message, "",
          number == EAGAIN || number == ENOMEM || number == ETXTBSY || number == ENFILE};
}

Result<> ToolProcess::start(const ToolJob& job, os::Environment environment) {
  os::FdPair input;
  if (job.kind != ToolJob::Kind::command) {
    input = TRY(os::make_pipe());
    TRY(os::set_nonblocking(input.second.get()));
  }
  os::FdPair output = TRY(os::make_pipe());
  os::FdPair errors = TRY(os::make_pipe());
  // In a group of its own, its `kill 0` spares the runner.
  child_ =
      TRY(os::spawn({.program = job.program,
                     .arguments = job.words,
                     .environment = std::move(environment),
                     .directory = job.directory,
                     .descriptors = {input.first.get(), output.second.get(), errors.second.get()},
                     .before_exec = [] { return ::setpgid(0, 0) == 0; }}));
  input_ = std::move(input.second);
  output_ = std::move(output.first);
  error_stream_ = std::move(errors.first);
  return {};
}

ToolProcess::~ToolProcess() {
  child_ = os::Child();
  end_descendants();
}

ToolProcess::News ToolProcess::await(os::Deadline deadline, std::string& output) {
  for (const size_t before = output.size(); output.size() == before;) {
    std::array<pollfd, 5> watched{{{.fd = runner_socket, .events = POLLIN},
                                   {.fd = output_.get(), .events = POLLIN},
                                   {.fd = error_stream_.get(), .events = POLLIN},
                                   {.fd = unsent_.empty() ? -1 : input_.get(), .events = POLLOUT},
                                   {.fd = child_.pidfd(), .events = POLLIN}}};
    const int ready =
        ::poll(watched.data(), watched.size(), status_ ? 0 : os::milliseconds_until(deadline));
    if (watched[0].revents != 0) follow_owner();
    if (status_ && ready == 0) return News::ended;
    if (watched[1].revents != 0) read_stream(output_, output);
    if (watched[2].revents != 0) read_stream(error_stream_, errors_);
    errors_.resize(std::min(errors_.size(), kept_errors_size));
    if (watched[3].revents != 0) {
      const ssize_t written = ::write(input_.get(), unsent_.data(), unsent_.size());
      if (written < 0 && errno != EAGAIN) input_.reset();
      if (written > 0) unsent_.erase(0, static_cast<size_t>(written));
    }
    if (watched[4].revents != 0) {
      status_ = child_.wait().value_or(os::ExitStatus{128 + SIGKILL, SIGKILL});
      end_descendants();  // They might print for ever.
    } else if (!status_ && deadline && os::Clock::now() >= *deadline) {
      return News::deadline;
    }
  }
  return News::output;
}

bool ToolProcess::has_ended() const {
  pollfd ended{.fd = child_.pidfd(), .events = POLLIN};
  return status_ || ::poll(&ended, 1, 0) > 0;
}

void ToolProcess::let_finish() {
  input_.reset();
  pollfd ended{.fd = child_.pidfd(), .events = POLLIN};
  if (!status_) ::poll(&ended, 1, time_to_finish_ms);
}

}  // namespace mayfly::task
