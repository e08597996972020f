#include "task/escalation.h"

#include <unistd.h>

#include <fmt/core.h>

#include "model/json.h"
#include "os/path.h"
#include "os/search_path.h"

namespace mayfly::task {
namespace {

constexpr Duration time_to_escalate = std::chrono::seconds(30);

// Not if a person, or a sibling's success, is what stopped it.
bool needs_person(const Verdict& verdict) {
  if (verdict.state == State::blocked || verdict.state == State::error) return true;
  if (verdict.state != State::stopped) return false;
  const std::string& code = verdict.reason->code;
  return code != "signal" && !code.starts_with("operator") && !code.starts_with("attempt");
}

Result<os::Job> start_escalation(Task& task, const std::string& code, const std::string& message,
                                 const std::string& request) {
  const HostCommand& escalation = task.spec.escalate;
  os::Command command{.program = TRY(locate_host_program(task.host, escalation, "escalate")),
                      .arguments = escalation.words,
                      .environment = task.host.environment,
                      .directory = escalation.directory};
  command.environment["MAYFLY_TASK"] = task.record.id;
  command.environment["MAYFLY_EVENT"] = code;
  command.environment["MAYFLY_MESSAGE"] = printable(message);
  command.environment["MAYFLY_REQUEST"] = request;
  return os::Job::start(std::move(command), record_json(task.record) + "\n");
}

Event escalation_failed(Task& task, const std::string& why) {
  task.announce(printable("the escalate command failed: " + why));
  // What it printed may hold the owner's credentials.
  return {"escalation.failed", {{"why", std::string(cut(why, ':').first)}}};
}

}  // namespace

Result<std::string> locate_host_program(const Host& host, const HostCommand& command,
                                        std::string_view key) {
  const std::string& name = command.words.front();
  if (name.find('/') == std::string::npos) {
    if (auto found = os::find_host_program(name, host.environment)) return *found;
  } else if (std::string path = os::absolute(name, command.directory);
             ::access(path.c_str(), X_OK) == 0) {
    return path;
  }
  return refuse(
      "spec.invalid", fmt::format("the program of {}, `{}`, cannot be run", key, name),
      "Name one that is on PATH outside the repository, or give its path from the spec's folder.");
}

Result<> escalate(Task& task, const std::string& code, const std::string& message,
                  const std::string& request) {
  if (task.spec.escalate.words.empty()) return {};
  std::vector<Event> events{{"escalation.started", {{"reason", code}}}};
  TRY(task.store.append(task.record.id, events));
  Result<os::Job> job = start_escalation(task, code, message, request);
  if (!job) {
    events = {escalation_failed(task, job.error().message)};
    return task.store.append(task.record.id, events);
  }
  task.escalations.push_back(std::move(*job));
  return {};
}

Result<> finish_escalations(Task& task) {
  const Verdict& verdict = task.record.verdict;
  if (needs_person(verdict)) TRY(escalate(task, verdict.reason->code, verdict.reason->message));
  if (task.escalations.empty()) return {};

  task.folder = os::Dir();  // The command may well look at the task.
  const os::Deadline deadline = os::Clock::now() + time_to_escalate;
  std::vector<Event> failures;
  for (os::Job& job : task.escalations) {
    const Result<os::Output> output = job.finish(mebibyte, deadline);
    if (!output) {
      failures.push_back(escalation_failed(task, output.error().message));
    } else if (!output->status.ok()) {
      failures.push_back(escalation_failed(
          task,
          fmt::format("it exited with status {}{}{}", output->status.code,
                      trim(output->err).empty() ? "" : ": ", shortened(trim(output->err), 300))));
    }
  }
  if (failures.empty() || !TRY(task.store.knows(task.record.id))) return {};
  const std::optional<os::Dir> lock = TRY(task.store.try_claim(task.record.id));
  return lock ? task.store.append(task.record.id, failures) : Result<>();
}

}  // namespace mayfly::task
