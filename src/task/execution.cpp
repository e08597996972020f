#include "task/execution.h"

#include <cstring>

#include <fmt/core.h>

#include "task/uplink.h"

namespace mayfly::task {
namespace {

void stop_for_signal(Task& task, int number) {
  if (task.stop) return;
  task.stop = {"signal", fmt::format("Mayfly was sent SIG{}", ::sigabbrev_np(number))};
}

Result<sandbox::Workbench> take_workbench(Task& task) {
  if (!task.spare_workbench) return sandbox::Workbench::launch();
  Result<sandbox::Workbench> spare = std::move(*task.spare_workbench);
  task.spare_workbench.reset();
  return spare;
}

}  // namespace

Result<Ending> execute(Task& task, const Room& room, sandbox::Program program,
                       Supervision supervision) {
  sandbox::Workbench workbench = TRY(take_workbench(task));
  task.spent_workbenches.clear();  // The kernel warns of a layer that another mount still writes.
  sandbox::Blueprint blueprint = TRY(furnish(task, room));
  Uplink uplink(task, room.reach);
  TRY(uplink.furnish(blueprint, program.environment));
  TRY(uplink.connect(TRY(workbench.construct(blueprint))));
  supervision.service = uplink.fd();
  supervision.serve = [&] { return uplink.serve(); };
  Result<Ending> supervised = supervise(workbench, std::move(program), *task.signals, supervision);
  Result<> finished = uplink.finish();
  const Ending ending = TRY(std::move(supervised));
  TRY(std::move(finished));
  task.spent_workbenches.push_back(std::move(workbench));
  if (ending.cause == Ending::Cause::signal) stop_for_signal(task, ending.signal);
  return ending;
}

void notice_signals(Task& task) {
  while (const std::optional<int> number = task.signals->next()) {
    if (asks_to_stop(*number)) stop_for_signal(task, *number);
  }
}

void stop_for_output(Task& task) {
  if (task.stop) return;
  task.stop = {"budget.output",
               fmt::format("the log reached its limit of {}", exact_size(task.spec.budget.output)),
               "Allow more with --budget output=SIZE."};
}

}  // namespace mayfly::task
