#include "task/loop_watch.h"

#include <algorithm>

#include <fmt/core.h>

#include "store/layout.h"
#include "task/spending.h"

namespace mayfly::task {
namespace {

// Agents end by themselves within this time of a refused model call, and save their conversation.
constexpr Duration time_to_wind_up = std::chrono::seconds(15);

constexpr size_t max_tools = 256;
constexpr ptrdiff_t max_loop_warnings = 20;

bool is_watched(const Task& task) {
  const LoopsSpec& loops = task.spec.loops;
  return !(task.record.agent && task.record.agent->interactive) &&
         std::max({loops.repeats, loops.same_error, loops.reverts, loops.idle_calls}) > 0;
}

// The journal has them all.
void drop_old_warning(std::vector<Warning>& warnings) {
  const auto of_loop = [](const Warning& warning) { return warning.code.starts_with("loop."); };
  if (std::ranges::count_if(warnings, of_loop) >= max_loop_warnings) {
    warnings.erase(std::ranges::find_if(warnings, of_loop));
  }
}

}  // namespace

Result<> LoopWatch::observe(std::span<const Step> new_steps) {
  if (task_.stop || !is_watched(task_)) return {};
  const workspace::Fingerprint files = look();
  // Here, before the detector cuts them short for its evidence.
  std::vector<Step> steps(new_steps.begin(), new_steps.end());
  for (Step& step : steps) {
    for (std::string* text : {&step.tool, &step.arguments, &step.result})
      *text = task_.log.masked(*text);
  }
  control::Observation seen{.steps = steps, .state = files.work};
  const os::Clock::time_point now = os::Clock::now();
  if (time_) {
    seen.other_activity = files.ignored != ignored_;
    seen.elapsed = std::chrono::duration_cast<Duration>(now - *time_);
    seen.cpu = task_.record.usage.cpu - cpu_;
  }
  time_ = now;
  cpu_ = task_.record.usage.cpu;
  ignored_ = files.ignored;

  note_growth(files.paths, new_steps);
  const std::optional<control::Loop> loop = detector_.observe(seen);
  return loop ? act_on(*loop) : Result<>();
}

// A task is never ended for a failure to look at it.
workspace::Fingerprint LoopWatch::look() {
  if (!fingerprinter_) {
    fingerprinter_.emplace(*task_.objects, task_.repository.hash, task_.base.visible_tree,
                           task_.repository.excludes, workspace::Fingerprinter::Limits());
  }
  if (task_.fold_copies) (void)task_.fold_copies();
  const Result<workspace::Fingerprint> files =
      fingerprinter_->look(task_.folder, store::layout::work, store::layout::out);
  if (files && files->work) return *files;
  note_once("At times the workspace could not be watched for loops: ",
            files ? "it has too many new files. List generated folders in .gitignore."
                  : files.error().message + ".");
  return files.value_or(workspace::Fingerprint{.ignored = ignored_});
}

Result<> LoopWatch::act_on(const control::Loop& loop) {
  const std::string code = fmt::format("loop.{}", loop.key);
  if (loop.action == control::Loop::Action::warn) {
    drop_old_warning(task_.record.warnings);
    return warn(task_, {code, loop.diagnosis.message},
                fmt::format("{} If this goes on, the task will be stopped.", loop.advice));
  }
  Strings evidence;  // It may name files.
  for (const std::string& line : loop.diagnosis.evidence)
    evidence.push_back(task_.log.masked(line));
  task_.request_stop(
      {code, "it went on after a warning: " + task_.log.masked(loop.diagnosis.message),
       fmt::format("Go on with: mayfly resume {}. If such work is honest, raise loops.{} in the "
                   "spec; 0 turns it off.",
                   task_.record.id, loop.key),
       std::move(evidence)},
      time_to_wind_up);
  return {};
}

void LoopWatch::note_growth(const Strings& paths, std::span<const Step> steps) {
  if (const std::optional<size_t> early = file_growth_.observe(paths.size())) {
    note_once("The set of files that it changed kept growing: ",
              fmt::format("from {} early on to {} or more.", *early, paths.size()));
  }
  for (const Step& step : steps) {
    if (tools_.size() < max_tools) tools_.insert(shortened(step.tool, 128));
  }
  if (const std::optional<size_t> early = tool_growth_.observe(tools_.size())) {
    note_once("The set of tools that it used kept growing: ",
              fmt::format("from {} early on to {} or more.", *early, tools_.size()));
  }
}

// The record outlasts this object, through retries and resumes.
void LoopWatch::note_once(std::string_view opening, std::string_view rest) {
  Strings& notes = task_.record.notes;
  if (std::ranges::none_of(notes, [&](const auto& note) { return note.starts_with(opening); })) {
    notes.push_back(fmt::format("{}{}", opening, rest));
  }
}

}  // namespace mayfly::task
