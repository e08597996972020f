#include "task/agent_run.h"

#include <unistd.h>

#include <fmt/core.h>

#include "agents/prompt.h"
#include "agents/transcript.h"
#include "os/path.h"
#include "os/tree.h"
#include "store/layout.h"
#include "task/builtin_run.h"
#include "task/toolchain_mounts.h"

namespace mayfly::task {
namespace {

agents::Occasion occasion_for(Task& task) {
  const AgentRecord& so_far = *task.record.agent;
  agents::Occasion occasion{.model = task.spec.agent.model,
                            .workspace = task.repository.root,
                            .rules = agents::rules_text(task.spec, task.record),
                            .session = so_far.session,
                            .resumes = so_far.attempts > 0,
                            .allows_web = task.spec.agent.web.value_or(false)};
  if (const std::optional<Provider>& provider = task.spec.agent.provider) {
    occasion.placeholder = task.vault.placeholder_for(provider->key);
  }
  if (!so_far.interactive) {
    occasion.prompt = task.next_prompt.empty() ? agents::opening_prompt(task.spec, task.record)
                                               : task.next_prompt;
  }
  return occasion;
}

Result<> write_settings(Task& task, const agents::Launch& launch) {
  const os::Dir home = TRY(task.folder.open_dir(store::layout::home));
  for (const std::string& path : launch.files_with_rules) {
    if (const Result<os::Dir> parent = home.open_dir(std::string(os::parent_of(path)))) {
      TRY(os::remove_tree(*parent, std::string(os::name_of(path))));
    }
  }
  return add_missing_files(home, launch.files);
}

// The agent has pipes even where the user has a terminal, and reads nothing of the user's.
Result<Ending> run_headless(Task& task, const Room& room, sandbox::Program program,
                            Supervision supervision, std::string_view prompt) {
  const os::Fd input = TRY(os::memory_file(prompt));
  const Console& user = supervision.console;
  supervision.console = {input.get(), user.output, user.errors < 0 ? user.output : user.errors};

  AgentRecord& record = *task.record.agent;
  agents::Transcript output(task.equipment.agent->preset.progress);
  agents::Transcript errors(agents::Format::text);
  supervision.render = [&](Stream stream, std::string_view bytes) {
    agents::Transcript& transcript = stream == Stream::output ? output : errors;
    std::string lines = bytes.empty() ? transcript.finish() : transcript.feed(bytes);
    // An agent names its conversation before it has stored any of it.
    if (stream == Stream::output && !lines.empty() && !output.session().empty() &&
        std::exchange(record.session, output.session()) != output.session()) {
      (void)task.save({});  // A failure shows again at the next save.
    }
    return lines;
  };
  Result<Ending> ending = execute(task, room, std::move(program), std::move(supervision));
  if (!output.session().empty() && ending && ending->cause == Ending::Cause::exit) {
    record.session = output.session();
  }
  record.failure = task.log.masked(output.failure());
  return ending;
}

}  // namespace

Result<Ending> run_agent(Task& task, const Room& room, sandbox::Program program,
                         Supervision supervision) {
  if (task.equipment.builtin) {
    return run_builtin_agent(task, room, std::move(program), std::move(supervision));
  }
  const agents::Agent& agent = *task.equipment.agent;
  agents::Launch launch = agents::launch(agent, occasion_for(task));
  const int64_t attempt = ++task.record.agent->attempts;
  // Later on the home is as the agent left it, which may be unwritable. The prompt has the rules
  // too.
  if (Result<> written = write_settings(task, launch); !written && attempt == 1) {
    return Failure(written.error());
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
  if (!record.agent || record.agent->interactive || task.retries >= retries ||
      record.usage.command_time >= task.spec.budget.time ||
      !agents::is_worth_retrying(verdict, record)) {
    return false;
  }
  const Reason& reason = *verdict.reason;
  ++task.retries;
  task.next_prompt = agents::retry_prompt(task.spec, record, reason);
  task.announce(fmt::format("{}; handing that back to {} (retry {} of {})",
                            printable(reason.message),
                            printable(task.equipment.agent->preset.title), task.retries, retries));
  const Event event{"agent.retried",
                    {{"reason", reason.code},
                     {"commit", record.commit},
                     {"attempt", record.agent->attempts + 1}}};

  forget_attempt(record);
  record.notes.resize(task.notes_before_capture);
  TRY(task.save({event}));
  return true;
}

void restart_conversation(Task& task) {
  std::optional<AgentRecord>& agent = task.record.agent;
  if (!agent || agent->attempts == 0 || task.equipment.builtin || task.record.cluster) return;
  agent->attempts = 0;
  agent->session.clear();
  task.next_prompt.insert(0, agents::opening_prompt(task.spec, task.record) + "\n\n");
  task.record.notes.emplace_back(
      "The repository has moved, so the agent went on with its files in a new conversation.");
}

}  // namespace mayfly::task
