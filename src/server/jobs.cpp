#include "server/jobs.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "model/json.h"
#include "model/units.h"
#include "os/process.h"

namespace mayfly::server {

struct Job::State {
  os::Fd output;
  std::optional<Result<>> outcome;
  bool is_wanted = true;
  gateway::Waker asker;
  gateway::Waker minder;
};

namespace {

// By Lane. With the connections, all fit in the usual 1,024 descriptors; a higher limit would pass
// to every task.
constexpr std::array<size_t, 8> lane_widths{8, 32, 64, 32, 8, 4, 96, 96};

constexpr size_t max_job_text_size = 16 * mebibyte;

// The exit status alone does not tell: it may be a verdict's, or that of a task's command.
Result<> outcome_of(const os::Fd& output, const os::ExitStatus& status) {
  constexpr std::string_view error_start = R"({"error":)";
  std::array<char, error_start.size()> start{};
  const ssize_t count = ::pread(output.get(), start.data(), start.size(), 0);
  if (count <= 0 || status.signal != 0) {
    return fail("api.job", fmt::format("the operation died with the status {}", status.code),
                "It may have had its effect. Look at the task before trying again.");
  }
  TRY(checked(::lseek(output.get(), 0, SEEK_SET), "read an operation's result"));
  if (std::string_view(start.data(), start.size()) != error_start) return {};
  const std::string text = TRY(os::read_all(output.get(), max_job_text_size, "an error"));
  const Json document = Json::parse(text, nullptr, false);
  if (document.is_discarded()) return fail("api.job", "the operation's error is cut short");
  const Json& error = document.at("error");
  return (status.code == host_failure_exit ? fail : refuse)(
      error.value("code", ""), error.value("message", ""), error.value("hint", ""));
}

// Reaps the child, also when nobody waits for it any more.
class Minder final : public gateway::Actor {
 public:
  Minder(gateway::Loop& loop, os::Child child, os::Fd pidfd, std::shared_ptr<Job::State> state,
         std::shared_ptr<gateway::Share> place, bool dies_with_caller)
      : Actor(loop),
        child_(std::move(child)),
        watch_(loop, std::move(pidfd), waker()),
        state_(std::move(state)),
        place_(std::move(place)),
        dies_with_caller_(dies_with_caller) {
    state_->minder = waker();
  }
  ~Minder() override {
    if (!dies_with_caller_) child_.release();
  }

  gateway::Step step() override {
    if (dies_with_caller_ && !state_->is_wanted) return gateway::Step::done;
    if (!watch_.readable) return gateway::Step::wait;
    const Result<os::ExitStatus> status = child_.wait();
    state_->outcome = status ? outcome_of(state_->output, *status) : Failure(status.error());
    state_->asker.wake();
    return gateway::Step::done;
  }

 private:
  os::Child child_;
  gateway::Watch watch_;
  std::shared_ptr<Job::State> state_;
  std::shared_ptr<gateway::Share> place_;
  bool dies_with_caller_;
};

Result<os::Fd> output_file(const task::Host& host, bool is_large) {
  if (!is_large) return os::memory_file();
  return os::own(::open(host.store.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600),
                 "make a temporary file in", host.store);
}

}  // namespace

Job::~Job() {
  state_->is_wanted = false;
  state_->minder.wake();
}

Result<bool> Job::has_ended(gateway::Waker asker) const {
  state_->asker = asker;
  if (!state_->outcome) return false;
  TRY(*state_->outcome);
  return true;
}

int Job::output() const {
  return state_->output.get();
}

Result<std::string> Job::text() const {
  return os::read_all(output(), max_job_text_size, "an operation's result");
}

Result<std::shared_ptr<gateway::Share>> Jobs::take_place(Lane lane) {
  const auto index = static_cast<size_t>(lane);
  auto place = std::make_shared<gateway::Share>(taken_.at(index));
  if (place->grow(1, lane_widths.at(index))) return place;
  return refuse("api.busy", fmt::format("{} such requests are under way", lane_widths.at(index)),
                "Try again when one has ended.");
}

Result<std::shared_ptr<Job>> Jobs::start(const JobRequest& request) {
  std::shared_ptr<gateway::Share> place = TRY(take_place(request.lane));
  const auto state = std::make_shared<Job::State>();
  state->output = TRY(output_file(host_, request.prints_much));
  const os::Fd input = TRY(os::memory_file(request.input));
  os::Command command{.program = "/proc/self/exe",
                      .arguments = {"mayfly"},
                      .environment = host_.user_environment(),
                      .directory = "/",
                      .descriptors = {input.get(), state->output.get()}};
  command.environment["MAYFLY_HOME"] = host_.store;  // The user's may be a relative path.
  for (const std::string& argument : request.arguments) {
    if (argument.find('\0') != std::string::npos) {
      return refuse("usage", "a text in the request holds a NUL byte", "Leave it out.");
    }
    command.arguments.push_back(argument);
  }
  // In a session of its own, Ctrl-C at the server's terminal does not reach it.
  command.before_exec = [&] {
    return ::setsid() >= 0 && (request.dies_with_caller || ::prctl(PR_SET_PDEATHSIG, 0) == 0);
  };
  Result<os::Child> child = os::spawn(command);
  if (!child && child.error().system_error == E2BIG) {
    return refuse("api.too_large", "a text in the request is over 128 KiB", "Shorten it.");
  }
  if (!child) return Failure(child.error());
  os::Fd pidfd = TRY(os::duplicate(child->pidfd()));
  loop_.start<Minder>(loop_, std::move(*child), std::move(pidfd), state, std::move(place),
                      request.dies_with_caller);
  return std::make_shared<Job>(state);
}

}  // namespace mayfly::server
