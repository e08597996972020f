#include "review/verdict.h"

#include <algorithm>

#include <fmt/core.h>

namespace mayfly::review {
namespace {

Verdict against(State state, std::string code, std::string message, std::string hint = {}) {
  return {state, Reason{std::move(code), std::move(message), std::move(hint)}};
}

std::string quoted(const CheckResult& check) {
  return fmt::format("the check `{}`", shortened(check.name, 60));
}

// Servers refuse a missing key with various statuses, so this goes by no call having succeeded.
std::string missing_key_hint(const Spec& spec, const TaskRecord& task) {
  const std::optional<Provider>& provider = spec.agent.provider;
  if (!provider || !provider->key.env.empty() || task.usage.tokens > 0) return {};
  return "The model's server was sent no key. If it needs one, name its variable with --key VAR.";
}

}  // namespace

std::optional<Verdict> judge_before_checks(const Spec& spec, const TaskRecord& task) {
  if (task.agent && !task.agent->failure.empty()) {
    return against(State::failed, "agent", "the agent gave up, saying: " + task.agent->failure,
                   missing_key_hint(spec, task));
  }
  const bool any_exit_will_do = task.agent && task.agent->interactive;
  if (task.exit_code != 0 && !any_exit_will_do) {
    return against(State::failed, "command",
                   fmt::format("the {} exited with status {}", task.agent ? "agent" : "command",
                               task.exit_code.value_or(-1)),
                   missing_key_hint(spec, task));
  }
  for (const GateResult& gate : task.gates) {
    if (gate.status != Status::failed) continue;
    return against(State::rejected, "gate." + gate.name,
                   fmt::format("the {} gate failed", gate.name));
  }
  for (const GateResult& gate : task.gates) {
    if (gate.status != Status::error) continue;
    return against(State::error, "gate." + gate.name,
                   fmt::format("the {} gate could not inspect the work", gate.name),
                   "Remove the cause and run the task again, or inspect the work yourself.");
  }
  for (const std::string& expected : spec.artifacts.expect) {
    if (std::ranges::count(task.artifacts, expected, &Artifact::path) > 0) continue;
    return against(State::rejected, "artifact.missing",
                   fmt::format("the task did not write the file $MAYFLY_OUT/{}", expected));
  }
  if (spec.require_change && task.changes.empty()) {
    return against(State::rejected, "no_change", "nothing changed, and a change is required");
  }
  return std::nullopt;
}

std::optional<Verdict> judge_baseline(const TaskRecord& task) {
  for (const CheckResult& check : task.checks) {
    if (check.before != Status::error) continue;
    return against(State::error, "check.error",
                   quoted(check) + " cannot start, so the agent was not started",
                   "Correct the command. If the agent is to create what it runs, give the check "
                   "baseline = false.");
  }
  return std::nullopt;
}

Verdict judge(const Spec& spec, const TaskRecord& task) {
  if (std::optional<Verdict> verdict = judge_before_checks(spec, task)) return *verdict;
  for (const CheckResult& check : task.checks) {
    if (check.status == Status::failed) {
      return against(State::rejected, "check", quoted(check) + " failed");
    }
  }
  for (const CheckResult& check : task.checks) {
    if (check.status == Status::passed) continue;
    return against(State::error, "check.error", quoted(check) + " cannot start, even on the base",
                   "Correct the command, or make its program visible with --mount.");
  }
  for (const CheckResult& check : task.checks) {
    if (check.with_base_inputs.value_or(Status::passed) == Status::passed) continue;
    return against(State::blocked, "check.modified",
                   quoted(check) + " passes only with the task's edits to its own inputs",
                   "Read those edits. If they are right, accept the work.");
  }
  return {task.commit.empty() ? State::unchanged : State::accepted, std::nullopt};
}

}  // namespace mayfly::review
