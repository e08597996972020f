#include "task/phases/checks.h"

#include <fmt/core.h>

#include "review/check_inputs.h"
#include "task/phases/check_environment.h"
#include "task/session/session.h"

namespace mayfly::task {
namespace {

struct Attempt {
  Status status = Status::skipped;
  std::optional<int> exit_code;
  std::string detail;
  std::string output;

  // What a shell exits with when it cannot find or run a program.
  bool could_not_start() const { return exit_code == 126 || exit_code == 127; }
};

// The layers over the base that make it `commit`, written from git's objects and not from the
// task's files.
Result<Strings> layers_for(Task& task, const workspace::Oid& commit) {
  if (commit == task.workspace.base.visible_commit) return Strings();
  const os::Dir layer = TRY(task.context.folder.open_dir(TRY(task.workspace.new_scratch_folder())));
  TRY(workspace::write_result_layer(task.context.repository, task.workspace.base, commit, layer,
                                    *task.workspace.objects));
  return Strings{layer.path()};
}

Result<Attempt> attempt(Task& task, const CheckSpec& check, const Strings& layers,
                        const std::string& subject, const CheckEnvironment& environment = {}) {
  const std::string title = fmt::format(
      "check `{}` on the {}", shortened(task.recorder.log().redacted(check.title()), 60), subject);
  task.context.progress("running the " + title);
  TRY(task.recorder.log().heading(title));
  Event event{EventType::check_started, {{"name", check.title()}, {"on", subject}}};
  TRY(task.recorder.save({event}));

  Attempt result;
  const Duration timeout = std::min(check.timeout, task.context.spec.budget.time);
  sandbox::Program program = program_for(task, check.run);
  program.separate_errors = false;
  const RunResult ending = TRY(run_session(
      task,
      {.layers = layers,
       .policy = {{check.allow}},
       .setup = environment.setup,
       .left_out = environment.left_out},
      std::move(program),
      {.time_limit = timeout, .on_output = [&](Stream /*stream*/, std::string_view bytes) {
         return task.recorder.log().append(bytes);
       }}));
  result.output = TRY(task.recorder.log().tail());
  if (ending.cause == RunResult::Cause::output) stop_for_budget(task, ending, "check");
  if (ending.cause == RunResult::Cause::deadline) {
    result.status = Status::failed;
    result.detail = "timed out after " + exact_duration(timeout);
  } else if (ending.cause == RunResult::Cause::exit) {
    result.status = ending.status->ok() ? Status::passed : Status::failed;
    result.exit_code = ending.status->code;
    event.data["exit_code"] = int64_t{ending.status->code};
  }
  event.type = EventType::check_ended;
  event.data["status"] = std::string(to_name(result.status));
  TRY(task.recorder.store().append(task.recorder.record().id, {&event, 1}));
  return result;
}

Result<> run_check(Task& task, const CheckSpec& check, const Strings& layers,
                   const CheckEnvironment& environment, CheckResult& result) {
  const Attempt first = TRY(attempt(task, check, layers, "result", environment));
  result.status = first.status;
  result.exit_code = first.exit_code;
  result.detail = first.detail;
  if (first.status != Status::passed) result.output = first.output;

  // Whose fault it is shows on the base: the task may have removed what the check runs.
  if (first.could_not_start() && result.before.value_or(Status::error) == Status::error) {
    const Attempt before = layers.empty() ? first : TRY(attempt(task, check, {}, "base"));
    if (before.exit_code == first.exit_code) result.status = Status::error;
    result.before = before.could_not_start() ? Status::error : before.status;
  }
  if (first.status != Status::passed) return {};

  result.modified_inputs = review::modified_inputs(check, task.workspace.capture.changes);
  if (result.modified_inputs.empty()) return {};
  const workspace::Oid restored = TRY(workspace::restore_from_base(
      task.context.repository, task.workspace.base, task.workspace.capture, result.modified_inputs,
      *task.workspace.objects));
  const Strings restored_layers = TRY(layers_for(task, restored));
  const Attempt second =
      TRY(attempt(task, check, restored_layers, "result with the base's inputs", environment));
  result.with_base_inputs = second.status;
  if (second.status != Status::passed) result.output = second.output;
  return {};
}

Result<> run_each(Task& task, const Strings& layers, const CheckEnvironment& environment) {
  for (size_t index = 0; index < task.context.spec.checks.size() && !task.stop.is_requested();
       ++index) {
    TRY(run_check(task, task.context.spec.checks[index], layers, environment,
                  task.recorder.record().checks[index]));
  }
  return {};
}

}  // namespace

Result<> run_baseline(Task& task) {
  for (size_t index = 0; index < task.context.spec.checks.size() && !task.stop.is_requested();
       ++index) {
    const bool is_known =
        task.recorder.record().checks[index].before.value_or(Status::error) != Status::error;
    if (!task.context.spec.checks[index].baseline || is_known) continue;
    const Attempt before = TRY(attempt(task, task.context.spec.checks[index], {}, "base"));
    CheckResult& result = task.recorder.record().checks[index];
    if (before.status != Status::skipped) result.before = before.status;
    if (!before.could_not_start()) continue;
    result.before = result.status = Status::error;
    result.exit_code = before.exit_code;
    result.output = before.output;
    break;
  }
  return {};
}

Result<> run_checks(Task& task) {
  if (task.context.spec.checks.empty()) return {};
  task.sandboxes.prelaunch();
  const Strings layers = TRY(layers_for(task, task.workspace.capture.visible_commit));
  CheckEnvironment environment =
      TRY(environment_for(task, task.workspace.capture.visible_tree, layers));
  if (environment.failure) {
    for (CheckResult& check : task.recorder.record().checks) {
      if (task.stop.is_requested()) break;
      check = {.name = check.name,
               .status = Status::failed,
               .before = check.before,
               .detail = "the set-up fails on the result",
               .output = std::exchange(*environment.failure, {})};
    }
    return {};
  }
  return run_each(task, layers, environment);
}

}  // namespace mayfly::task
