#include "task/agent_run.h"

#include <unistd.h>

#include <fmt/core.h>

#include "agents/prompt.h"
#include "agents/transcript.h"
#include "store/layout.h"
#include "task/toolchain_mounts.h"

namespace mayfly::task {
namespace {

agents::Occasion occasion_for(Task& task) {
  const AgentRecord& so_far = *task.record.agent;
  agents::Occasion occasion{.model = task.spec.agent.model,
                            .workspace = task.repository.root,
                            .rules = agents::rules_text(task.spec, task.record),
                            .session = so_far.session,
                            .resumes = !task.rejection.empty()};
  if (const std::optional<Provider>& provider = task.spec.agent.provider) {
    occasion.placeholder = task.vault.placeholder_for(provider->key);
  }
  if (!so_far.interactive) {
    occasion.prompt =
        occasion.resumes ? task.rejection : agents::opening_prompt(task.spec, task.record);
  }
  return occasion;
}

// The agent has pipes even where the user has a terminal, and reads nothing of the user's.
Result<Ending> run_headless(Task& task, const Room& room, sandbox::Program program,
                            Supervision supervision, std::string_view prompt) {
  const os::Fd input = TRY(os::memory_file(prompt));
  const Console& user = supervision.console;
  supervision.console = {input.get(), user.output, user.errors < 0 ? user.output : user.errors};

  agents::Transcript output(task.equipment.agent->preset.progress);
  agents::Transcript errors(agents::Format::text);
  supervision.render = [&](Stream stream, std::string_view bytes) {
    agents::Transcript& transcript = stream == Stream::output ? output : errors;
    return bytes.empty() ? transcript.finish() : transcript.feed(bytes);
  };
  Result<Ending> ending = execute(task, room, std::move(program), std::move(supervision));
  AgentRecord& record = *task.record.agent;
  if (!output.session().empty()) record.session = output.session();
  record.failure = output.failure();
  return ending;
}

}  // namespace

Result<Ending> run_agent(Task& task, const Room& room, sandbox::Program program,
                         Supervision supervision) {
  const agents::Agent& agent = *task.equipment.agent;
  agents::Launch launch = agents::launch(agent, occasion_for(task));
  const int64_t attempt = ++task.record.agent->attempts;
  if (attempt == 1) {
    TRY(add_missing_files(TRY(task.folder.open_dir(store::layout::home)), launch.files));
  }
  program.arguments = std::move(launch.command);
  program.environment.merge(launch.variables);  // The spec's own prevail.

  TRY(task.log.heading(fmt::format("{}, attempt {}", agent.preset.title, attempt)));
  if (agent.interactive) return execute(task, room, std::move(program), std::move(supervision));
  return run_headless(task, room, std::move(program), std::move(supervision), launch.input);
}

Result<bool> hand_back(Task& task, const Verdict& verdict) {
  TaskRecord& record = task.record;
  const int64_t retries = task.spec.agent.retries;
  if (!record.agent || record.agent->interactive || record.agent->attempts > retries ||
      record.usage.command_time >= task.spec.budget.time ||
      !agents::is_worth_retrying(verdict, record)) {
    return false;
  }
  const Reason& reason = *verdict.reason;
  task.rejection = agents::retry_prompt(task.spec, record, reason);
  task.announce(
      fmt::format("{}; handing that back to {} (retry {} of {})", printable(reason.message),
                  printable(task.equipment.agent->preset.title), record.agent->attempts, retries));
  const Event event{"agent.retried",
                    {{"reason", reason.code},
                     {"commit", record.commit},
                     {"attempt", record.agent->attempts + 1}}};

  // With no gates the record says that the work is not captured, which is what recovery needs.
  record.gates.clear();
  record.commit.clear();
  record.changes.clear();
  record.artifacts.clear();
  record.notes.resize(task.notes_before_capture);
  record.exit_code.reset();
  for (CheckResult& check : record.checks) check = {.name = check.name, .before = check.before};
  TRY(task.save({event}));
  return true;
}

}  // namespace mayfly::task
