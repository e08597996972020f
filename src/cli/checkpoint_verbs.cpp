// checkpoint, checkpoints, resume and fork.

#include <fmt/core.h>

#include "cli/spec_flags.h"
#include "cli/summary.h"
#include "cli/supervisor_launch.h"
#include "model/record/json.h"
#include "task/commands/checkpoint.h"
#include "task/commands/fork.h"
#include "task/commands/recovery.h"
#include "task/commands/task_names.h"
#include "task/supervisor/resume.h"

namespace mayfly::cli {
namespace {

using Kind = Parameter::Kind;

Parameter checkpoint_parameter() {
  return {Kind::positional, "ID", "", "The task; ID@N for its checkpoint N"};
}

std::string checkpoint_line(const Checkpoint& checkpoint) {
  const Claims& claims = checkpoint.claims;
  std::string note = claims.done.empty() ? "" : "done: " + claims.done.back();
  if (!claims.next.empty()) note = "next: " + claims.next;
  const std::string cause = fmt::format("{}{}{}", to_name(checkpoint.cause),
                                        checkpoint.detail.empty() ? "" : ": ", checkpoint.detail);
  const std::string line =
      fmt::format("{:>4}  {}Z  {:<24} {:>9}  {}", checkpoint.number,
                  os::format_time(checkpoint.time).substr(0, 19), cause,
                  rough_duration(checkpoint.usage.command_time), shortened(printable(note), 60));
  return line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
}

Result<Exit> take_checkpoint(const Invocation& invocation) {
  store::Store store = TRY(task::open_store(invocation.host));
  const Checkpoint taken =
      TRY(task::checkpoint_now(invocation.host, store, invocation.value("ID")));
  TRY(Output::print(invocation.output.json() ? checkpoint_json(taken) + "\n"
                                             : fmt::format("{}\n", taken.number)));
  return Exit::success;
}

Result<Exit> list_checkpoints(const Invocation& invocation) {
  const Output& output = invocation.output;
  store::Store store = TRY(task::open_store(invocation.host));
  Strings lines;
  for (const Checkpoint& checkpoint :
       TRY(task::list_checkpoints(invocation.host, store, invocation.value("ID")))) {
    lines.push_back(output.json() ? checkpoint_json(checkpoint) : checkpoint_line(checkpoint));
  }
  if (output.json()) {
    TRY(Output::print("[" + joined(lines, ",") + "]\n"));
  } else if (lines.empty()) {
    output.print_notice("The task has no checkpoints.\n");
  } else {
    const std::string heading =
        "   N  TAKEN                 CAUSE                      RAN FOR  THE AGENT'S NOTE";
    TRY(Output::print(output.out_colours()(Tone::faint, heading) + "\n" + joined(lines, "")));
  }
  return Exit::success;
}

Result<Exit> resume(const Invocation& invocation) {
  task::CheckpointName from = TRY(task::CheckpointName::parse(invocation.value("ID")));
  std::vector<task::Flag> budgets = TRY(read_budgets(invocation));
  std::optional<store::Store> store = TRY(task::open_store(invocation.host));
  const auto scope = from.number ? task::NameScope::repository : task::NameScope::repository_if_any;
  from.handle = TRY(task::resolve_task(invocation.host, *store, from.handle, scope));
  const task::ResumeRequest request{std::move(from), std::move(budgets),
                                    invocation.value("MESSAGE"), invocation.has("--accept-drift"),
                                    invocation.has("--regrant")};
  const auto supervisor = [&](store::Store& opened, task::RunOptions options) {
    return task::resume(invocation.host, opened, request, std::move(options));
  };
  return TRY(store->find(request.from.handle)).is_driven
             ? open_workbench(invocation, store, supervisor)
             : supervise(invocation, store, {}, supervisor);
}

Result<Exit> fork(const Invocation& invocation) {
  const Output& output = invocation.output;
  store::Store store = TRY(task::open_store(invocation.host));
  const task::CheckpointName from = TRY(task::CheckpointName::parse(invocation.value("ID")));
  const TaskRecord record =
      TRY(task::fork(invocation.host, store, from, invocation.value("--name")));
  TRY(Output::print((output.json() ? record_json(record) : record.id) + "\n"));
  if (!output.json()) {
    output.print_notice(
        fmt::format("Forked from {}. Start it: mayfly resume {}\n", record.forked_from, record.id));
  }
  return Exit::success;
}

}  // namespace

std::vector<Verb> checkpoint_verbs() {
  return {
      {"checkpoint",
       "Continue",
       "Save a live task's files and conversation, and print the checkpoint's number",
       take_checkpoint,
       {task_parameter()}},
      {"checkpoints",
       "Continue",
       "List a task's checkpoints",
       list_checkpoints,
       {task_parameter()}},
      {"resume",
       "Continue",
       "Continue a held task from where it stopped, or from a checkpoint",
       resume,
       {checkpoint_parameter(),
        {Kind::optional_positional, "MESSAGE", "",
         "A message for the agent, such as the answer to its question"},
        {Kind::repeated, "--budget", "KEY=VALUE", "Set a new total budget, such as tokens=4M"},
        {Kind::flag, "--accept-drift", "", "Resume even if the environment has changed"},
        {Kind::flag, "--regrant", "", "Restore the secrets and tools that `revoke` removed"},
        detach_parameter()},
       "An agent continues its conversation. A command runs again on the files that it "
       "left.\nA workbench from `create` is reopened."},
      {"fork",
       "Continue",
       "Make a new task from a checkpoint, and print its id",
       fork,
       {checkpoint_parameter(), {Kind::value, "--name", "NAME", "Call the new task NAME"}},
       "The new task is held until you `resume` it."},
  };
}

}  // namespace mayfly::cli
