#include "task/drive.h"

namespace mayfly::task {
namespace {

constexpr int64_t max_replacements = 5;

constexpr const char* news_of_replacement =
    "Mayfly, which supervises this task: the workbench died and was replaced. The workspace and "
    "the home are as they were; /tmp and the processes in the background are gone.";

}  // namespace

Result<Ending> drive(Task& task, const Room& room, sandbox::Program program,
                     Supervision supervision) {
  program.arguments.clear();
  supervision.console = {};
  Duration earlier{};  // In the workbenches that died.
  Duration latest{};
  supervision.review = [&, own = supervision.review](Duration elapsed) {
    latest = earlier + elapsed;
    return own ? own(latest) : Review();
  };
  for (int64_t replaced = 0;; earlier = latest) {
    Result<Ending> ending = execute(task, room, program, supervision);
    if (!ending && ending.error().code != "sandbox.lost") return ending;
    if (ending) ending->time += earlier;
    if (ending && (ending->cause != Ending::Cause::exit || task.stop)) return ending;
    if (task.stop) return Ending{.cause = Ending::Cause::review, .time = latest};
    if (std::exchange(task.is_told_to_finish, false)) {
      return Ending{.status = os::ExitStatus(), .time = ending ? ending->time : latest};
    }
    if (++replaced > max_replacements) {
      return fail("sandbox.lost", "the workbench died again and again",
                  "Something kills its init; the kernel does that when memory runs out.");
    }
    TRY(task.save({{"workbench.replaced", {{"times", replaced}}}}));
    task.untold.emplace_back(news_of_replacement);
    if (supervision.deadline) {
      supervision.deadline =
          os::Clock::now() + task.spec.budget.time - task.record.usage.command_time;
    }
  }
}

}  // namespace mayfly::task
