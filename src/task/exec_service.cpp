#include "task/exec_service.h"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include "os/path.h"
#include "os/wire.h"
#include "task/spending.h"

namespace mayfly::task {
namespace {

// Each keeps some descriptors open, and a process has 1,024 by default.
constexpr size_t max_commands_at_once = 64;
constexpr size_t max_lingering_streams = 64;
constexpr size_t max_waiting_calls = 64;

constexpr size_t max_journaled_command = 2048;

Failure too_many_calls() {
  return refuse("exec.too_many", fmt::format("the task has {} calls waiting", max_waiting_calls),
                "Wait for one of them to end.");
}

Failure has_no_workbench(const Task& task) {
  const std::string& id = task.record.id;
  if (task.stop) {
    return refuse("task.ended", fmt::format("the task {} is stopped: {}", id, task.stop->message),
                  task.stop->hint.empty() ? "To go on: mayfly resume " + id : task.stop->hint);
  }
  return refuse("task.ended", fmt::format("the workbench of {} has ended", id),
                "For the verdict: mayfly wait " + id);
}

// Not a refusal, since the command may have had its effect.
Failure was_cut_off(const Task& task, const Result<Ending>& ending) {
  Error error = has_no_workbench(task).value();
  if (!task.stop && ending && ending->cause == Ending::Cause::deadline) {
    error.message += " at the limit of budget.time";
  }
  return fail(error.code, error.message + "; the command was cut off", error.hint);
}

Failure is_paused(const Task& task) {
  return refuse("task.paused", fmt::format("a person has paused the task {}", task.record.id),
                "To go on: mayfly thaw " + task.record.id);
}

// What is collected is written in one go, which only a file takes without waiting.
Result<> check_streams(const ExecRequest& request, const std::vector<os::Fd>& streams) {
  const auto is_file = [](const os::Fd& stream) {
    struct stat found{};
    return ::fstat(stream.get(), &found) == 0 && S_ISREG(found.st_mode);
  };
  if (streams.size() != 3 ||
      (request.max_output && !(is_file(streams[1]) && is_file(streams[2])))) {
    return refuse("usage", "the call came without its streams",
                  "Use the version of Mayfly that started the task.");
  }
  for (const os::Fd& stream : streams) TRY(os::set_nonblocking(stream.get()));
  return {};
}

bool has_news(const sandbox::Workbench& workbench) {
  pollfd watched{.fd = workbench.fd(), .events = POLLIN};
  return ::poll(&watched, 1, 0) > 0;
}

}  // namespace

bool is_driving_call(const Strings& words) {
  return std::ranges::count(name_list("ready", "exec", "desk", "finish", "await"), words[0]) > 0;
}

Result<> take_driving_call(Task& task, Strings words, Caller caller) {
  std::erase_if(task.awaiting_end, [](const Caller& one) { return one.has_gone(); });
  if (words[0] == "await") {
    if (task.awaiting_end.size() >= max_waiting_calls) {
      caller.answer(too_many_calls());
    } else {
      task.awaiting_end.push_back(std::move(caller));
    }
  } else if (task.take_driving_call) {
    return task.take_driving_call(std::move(words), std::move(caller));
  } else if (task.stop || task.record.has_finished || task.record.state() == State::verifying) {
    caller.answer(has_no_workbench(task));
  } else if (task.early_calls.size() >= max_waiting_calls) {
    caller.answer(too_many_calls());
  } else {
    task.early_calls.emplace_back(std::move(words), std::move(caller));
  }
  return {};
}

ExecService::ExecService(Task& task, sandbox::Workbench& workbench, Desk& desk,
                         sandbox::Program program)
    : task_(task), workbench_(workbench), desk_(desk), program_(std::move(program)), loops_(task) {}

void ExecService::attend(Supervision& supervision) {
  task_.take_driving_call = [this](Strings words, Caller caller) {
    return take(std::move(words), std::move(caller));
  };
  supervision.passing_services = {[this](std::vector<pollfd>& watched) {
                                    for (const ExecCall& call : calls_) call.list(watched);
                                  },
                                  [this](std::span<const pollfd> ready) { return serve(ready); }};
  supervision.review = [this, own = supervision.review](Duration elapsed) -> Result<Review> {
    const std::optional<Duration> next = TRY(review(elapsed));
    Review wanted;
    if (own) wanted = TRY(own(elapsed));
    if (next) wanted.next = std::min(wanted.next.value_or(*next), *next);
    return wanted;
  };
}

Result<> ExecService::close(const Result<Ending>& ending) {
  task_.take_driving_call = nullptr;
  const bool was_expected = task_.stop || task_.is_told_to_finish ||
                            (ending && (has_own_program() || ending->cause != Ending::Cause::exit));
  for (ExecCall& call : calls_) {
    if (call.is_answered()) continue;
    TRY(conclude(call, was_expected ? was_cut_off(task_, ending)
                                    : fail("exec.lost", "the workbench died under the command",
                                           "Its files are kept. See what the command had done "
                                           "before you run it again.")));
  }
  calls_.clear();
  return {};
}

bool ExecService::is_busy() const {
  return !std::ranges::all_of(calls_, &ExecCall::is_answered);
}

Result<> ExecService::take(Strings words, Caller caller) {
  idle_ = {};
  if (words[0] == "desk" && words.size() > 1) {
    words.erase(words.begin());
    return desk_.take(std::move(words), std::move(caller), false);
  }
  Result<> taken;
  if (task_.stop || task_.is_told_to_finish) {
    taken = has_no_workbench(task_);
  } else if (words[0] == "exec") {
    taken = take_exec(words, caller);
  } else if (words[0] == "finish") {
    taken = take_finish(caller);
  } else {
    caller.answer(Response{});
  }
  if (taken) return {};
  caller.answer(Failure(taken.error()));
  return ends_task(taken.error()) ? taken : Result<>();
}

Result<> ExecService::take_finish(Caller& caller) {
  const bool is_from_outside = caller.fd() >= 0;
  if (!task_.record.is_driven && is_from_outside) {
    return refuse("task.not_driven", "the task finishes when its own command or agent does",
                  fmt::format("`mayfly wait {0}` waits for that, and `mayfly stop {0}` does not.",
                              task_.record.id));
  }
  if (task_.orders.paused) return is_paused(task_);
  task_.is_told_to_finish = true;
  workbench_.signal(SIGTERM);
  caller.answer(Response{});
  return {};
}

Result<> ExecService::admit_command(const ExecRequest& request, bool is_the_agents) {
  if (task_.orders.paused) return is_paused(task_);
  // A person may still look around, and the task's own agent works on as one inside would.
  if (task_.orders.frozen && !request.terminal && !is_the_agents) {
    return refuse("task.frozen", "a person has frozen the task, so nothing leaves it",
                  "When it is safe: mayfly thaw " + task_.record.id);
  }
  const auto running = std::ranges::count(calls_, false, &ExecCall::is_answered);
  if (static_cast<size_t>(running) >= max_commands_at_once) return too_many_calls();
  if (!task_.record.is_driven) return {};
  for (const Budget budget : {Budget::steps, Budget::errors}) {
    if (TRY(allowance(task_, budget)).has_reached(1)) exhaust(task_, budget);
  }
  if (task_.stop) return has_no_workbench(task_);
  ++task_.record.usage.steps;
  return {};
}

Result<> ExecService::take_exec(const Strings& words, Caller& caller) {
  std::optional<ExecRequest> request = os::decode<ExecRequest>(words.back());
  if (words.size() != 3 || !request || request->command.empty()) {
    return refuse("usage", "there is no command to run");
  }
  std::vector<os::Fd> streams = caller.take_descriptors();
  TRY(check_streams(*request, streams));
  if (caller.has_gone()) return {};
  const bool is_the_agents = words[1] == "agent";
  TRY(admit_command(*request, is_the_agents));

  const int64_t number = ++task_.record.commands;
  const std::string text = shortened(task_.log.redacted(request->text()), max_journaled_command);
  const bool is_a_persons = request->terminal || (!task_.record.is_driven && !is_the_agents);
  TRY(task_.save(
      {{is_a_persons ? "operator.exec" : "exec.started",
        {{"number", number}, {"command", text}, {"terminal", request->terminal.has_value()}}}}));
  TRY(task_.log.heading(fmt::format("exec {}: {}", number, printable(shortened(text, 200)))));

  sandbox::Program program{.arguments = request->command,
                           .environment = request->environment,
                           .directory = os::absolute(request->directory, program_.directory),
                           .terminal = request->terminal,
                           .separate_errors = !request->terminal};
  program.environment.insert(program_.environment.begin(), program_.environment.end());
  sandbox::Joined joined = TRY(workbench_.join(std::move(program)));
  calls_.emplace_back(task_, number, std::move(*request), std::move(caller), std::move(streams),
                      std::move(joined));
  return {};
}

Result<> ExecService::serve(std::span<const pollfd> watched) {
  for (ExecCall& call : calls_) {
    TRY(call.serve(watched.first(ExecCall::descriptor_count)));
    watched = watched.subspan(ExecCall::descriptor_count);
  }
  return conclude_calls();
}

Result<> ExecService::conclude_calls() {
  // One that ends with the workbench is left to close(), which knows why.
  const bool is_closing = task_.is_told_to_finish || (task_.stop && task_.patience == Duration());
  for (ExecCall& call : calls_) {
    if (call.is_answered() || !call.has_outcome()) continue;
    if (is_closing || (call.is_unheard() && has_news(workbench_))) continue;
    TRY(conclude(call, call.outcome()));
  }
  calls_.remove_if([](const ExecCall& call) { return call.is_answered() && call.is_silent(); });
  while (static_cast<size_t>(std::ranges::count(calls_, true, &ExecCall::is_answered)) >
         max_lingering_streams) {
    // The earliest is most often a server that all else needs.
    const auto latest =
        std::ranges::find_if(calls_.rbegin(), calls_.rend(), &ExecCall::is_answered);
    task_.untold.push_back(fmt::format(
        "Over {} commands have left programs running that hold their output open. Those of command "
        "{} will end if they print. Redirect their output to a file.",
        max_lingering_streams, latest->number()));
    calls_.erase(std::next(latest).base());
  }
  return {};
}

Result<> ExecService::conclude(ExecCall& call, Result<ExecResult> outcome) {
  Event event{"exec.ended", {{"number", call.number()}}};
  if (outcome) {
    event.data["exit_code"] = int64_t{outcome->exit_code};
    event.data["timed_out"] = outcome->timed_out;
  } else {
    event.data["error"] = outcome.error().code;
  }
  if (outcome && task_.record.is_driven) {
    const Step step = call.take_step();
    task_.record.usage.errors += step.failed ? 1 : 0;
    TRY(loops_.observe({&step, 1}));
    outcome->warnings = std::exchange(task_.untold, {});
  }
  // Beside any other writer, the log's last word may be the first half of a secret.
  if (!has_own_program() && calls_.size() == 1 && call.is_silent()) TRY(task_.log.flush());
  TRY(task_.save({event}));
  call.answer(std::move(outcome));
  return {};
}

// Returns when to look again.
Result<std::optional<Duration>> ExecService::review(Duration elapsed) {
  const Duration passed = std::max(Duration(), elapsed - std::exchange(elapsed_, elapsed));
  Duration next = Duration::max();
  for (ExecCall& call : calls_) TRY(call.pass_time(passed));
  TRY(conclude_calls());
  for (auto& [words, caller] : std::exchange(task_.early_calls, {})) {
    TRY(take(std::move(words), std::move(caller)));
  }
  for (const ExecCall& call : calls_) next = std::min(next, call.time_left().value_or(next));

  if (task_.record.is_driven) {
    idle_ = is_busy() || !task_.record.requests.empty() ? Duration() : idle_ + passed;
    const Duration limit = task_.spec.idle_timeout;
    if (idle_ >= limit) {
      task_.request_stop({"idle", "it had no command for " + exact_duration(limit),
                          "To go on: mayfly resume " + task_.record.id});
    }
    // There is no agent that needs time to wind up.
    if (task_.stop && !is_busy()) task_.patience = {};
    if (!task_.stop) next = std::min(next, limit - idle_);
  }
  return next == Duration::max() ? std::nullopt : std::optional(next);
}

}  // namespace mayfly::task
