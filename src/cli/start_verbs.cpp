// run, create and plan.

#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/checkout_notice.h"
#include "cli/plan.h"
#include "cli/spec_flags.h"
#include "cli/summary.h"
#include "cli/supervisor_launch.h"
#include "model/record/json.h"
#include "task/admission/network_policy.h"
#include "task/commands/query.h"
#include "task/commands/recovery.h"
#include "task/rpc/task_client.h"
#include "task/supervisor/admit.h"
#include "task/supervisor/attempts.h"

namespace mayfly::cli {
namespace {

constexpr const char* run_help = R"(Name an agent and its objective, or put a command after `--`:

  mayfly run --agent claude --check 'make test' "Fix the failing date test"
  mayfly run --check 'make test' -- sed -i 's/teh/the/g' README.md

Exit status: 0 accepted or unchanged, 1 rejected or failed, 2 refused before anything ran,
3 needs a person, 125 Mayfly or the host failed.)";

bool user_agrees(const Invocation& invocation, const task::TrustQuestion& question) {
  if (invocation.output.json() || invocation.has("--trust") || !os::is_terminal(STDIN_FILENO) ||
      !os::is_terminal(STDERR_FILENO)) {
    return false;
  }
  ::tcflush(STDIN_FILENO, TCIFLUSH);  // What was typed before the question is no answer to it.
  invocation.output.print_notice(
      fmt::format("{} is part of the repository, and asks for:\n{}Trust it? [y/N] ",
                  printable(question.file), grants_text(question)));
  std::array<char, 64> line;
  const size_t size = os::read_some(STDIN_FILENO, line, "the answer").value_or(0U).value_or(0);
  const std::string answer = to_lower(trim({line.data(), size}));
  return answer == "y" || answer == "yes";
}

Result<> require_trust(const Invocation& invocation, store::Store& store,
                       const task::TaskPlan& task_plan) {
  const std::string digest = invocation.value("--trust");
  if (TRY(task::is_trusted(store, task_plan, digest))) return {};
  if (!user_agrees(invocation, task_plan.trust)) return task::untrusted(task_plan, digest);
  return store.set_trust(task_plan.repository.root, task_plan.trust.file, task_plan.trust.digest);
}

Result<int64_t> read_attempts(const Invocation& invocation) {
  if (!invocation.has("--attempts")) return 1;
  const int64_t count = parse_integer<int64_t>(invocation.value("--attempts")).value_or(0);
  if (count >= 1 && count <= task::max_attempts) return count;
  return refuse(ErrorCode::usage,
                fmt::format("--attempts takes a number from 1 to {}", task::max_attempts),
                "For example: --attempts 3");
}

// Reports the best of them, and names the others.
Result<Exit> run_attempts(const Invocation& invocation, const task::TaskPlan& task_plan,
                          const workspace::Oid& start, int64_t count, CheckoutNotice& notice) {
  const Output& output = invocation.output;
  const bool waits = !invocation.has("--detach");
  if (waits) output.progress(fmt::format("running {} attempts; `mayfly ls` lists them", count));
  std::vector<TaskRecord> tasks =
      TRY(task::run_attempts(invocation.host, task_plan, start, count, waits,
                             [&](const TaskRecord& first) { notice.give(first); }));
  if (!waits) {
    Strings lines;
    for (const TaskRecord& one : tasks) lines.push_back(output.json() ? record_json(one) : one.id);
    TRY(Output::print(output.json() ? "[" + joined(lines, ",") + "]\n"
                                    : joined(lines, "\n") + "\n"));
    return Exit::success;
  }
  store::Store store = TRY(task::open_store(invocation.host));
  for (TaskRecord& one : tasks) one = TRY(task::wait_for(invocation.host, store, one.id));
  const auto best = std::ranges::min_element(tasks, {}, &TaskRecord::state);
  for (const TaskRecord& one : tasks) {
    if (!output.json() && &one != &*best) output.print_notice(headline(one, output.err_colours()));
  }
  return report(output, *best);
}

Result<Exit> run(const Invocation& invocation) {
  const task::Host& host = invocation.host;
  const task::Request request = TRY(read_request(invocation));
  const int64_t attempts = TRY(read_attempts(invocation));
  task::RunOptions options;
  if (!invocation.has("--detach") && attempts == 1) options.sandboxes->prelaunch();

  task::TaskPlan task_plan = TRY(task::plan_task(host, request));
  if (task_plan.spec.agent.command.empty() && task_plan.spec.agent.preset.empty()) {
    return refuse(ErrorCode::usage, "there is no command to run",
                  "Name an agent with --agent, or put a command after `--`, as in: "
                  "mayfly run --check 'make test' -- ./fix.sh");
  }
  CheckoutNotice notice(invocation.output, task_plan);
  std::optional<store::Store> store = TRY(task::open_store(host));
  TRY(require_trust(invocation, *store, task_plan));
  const bool has_terminal = attempts == 1 && console_for(invocation).terminal;
  const workspace::Oid start = TRY(task::admit(host, task_plan, has_terminal));
  if (attempts > 1) {
    store.reset();
    return run_attempts(invocation, task_plan, start, attempts, notice);
  }
  options.on_created = [&](const TaskRecord& record) { notice.give(record); };
  return supervise(invocation, store, std::move(options),
                   [&](store::Store& opened, task::RunOptions given) {
                     return task::run(host, opened, task_plan, start, std::move(given));
                   });
}

Result<Exit> create(const Invocation& invocation) {
  const task::Host& host = invocation.host;
  task::Request request = TRY(read_request(invocation));
  request.flags.push_back(task::driven_flag());
  task::TaskPlan task_plan = TRY(task::plan_task(host, request));
  CheckoutNotice notice(invocation.output, task_plan);
  std::optional<store::Store> store = TRY(task::open_store(host));
  TRY(require_trust(invocation, *store, task_plan));
  const workspace::Oid start = TRY(task::admit(host, task_plan));
  return open_workbench(
      invocation, store,
      [&](store::Store& opened, task::RunOptions given) {
        return task::run(host, opened, task_plan, start, std::move(given));
      },
      [&](const TaskRecord& record) { notice.give(record); });
}

Result<Exit> plan(const Invocation& invocation) {
  const task::Host& host = invocation.host;
  const Output& output = invocation.output;
  task::TaskPlan task_plan = TRY(task::plan_task(host, TRY(read_request(invocation))));
  store::Store store = TRY(task::open_store(host));
  Plan shown{host, task_plan};
  shown.base = TRY(task::admit(host, task_plan, true));
  shown.network = TRY(task::describe_phases(host, task_plan.repository.root, task_plan.spec));
  shown.trusted = TRY(task::is_trusted(store, task_plan, invocation.value("--trust")));
  TRY(Output::print(output.json() ? plan_json(shown) + "\n"
                                  : plan_text(shown, output.out_colours())));
  return Exit::success;
}

}  // namespace

Verb create_verb() {
  std::vector<Parameter> parameters = spec_parameters();
  std::erase_if(parameters, [](const Parameter& one) {
    return std::ranges::count(name_list("--agent", "--model", "--base-url", "--attempts"),
                              one.name) > 0;
  });
  return {"create",
          "Drive",
          "Open a workbench for `exec`, and print its id once it is ready",
          create,
          std::move(parameters),
          "If the spec names a command or an agent, it is not run."};
}

std::vector<Verb> start_verbs() {
  return {
      {"run", "Start", "Run an agent or a command; deliver its work if the checks pass", run,
       spec_parameters(), run_help, true},
      {"plan", "Start", "Show what `run` would give a task access to, without running it", plan,
       spec_parameters(), "It takes the same arguments as `run`.", true},
  };
}

}  // namespace mayfly::cli
