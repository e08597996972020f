#include "task/execution.h"

#include <cstring>

#include <fmt/core.h>

#include "task/approvals.h"
#include "task/desk.h"
#include "task/operator_line.h"
#include "task/package_groups.h"
#include "task/spending.h"
#include "task/uplink.h"

namespace mayfly::task {
namespace {

void stop_for_signal(Task& task, int number) {
  task.request_stop({"signal", fmt::format("Mayfly was sent SIG{}", ::sigabbrev_np(number))});
}

Result<sandbox::Workbench> take_workbench(Task& task) {
  if (!task.spare_workbench) return sandbox::Workbench::launch();
  Result<sandbox::Workbench> spare = std::move(*task.spare_workbench);
  task.spare_workbench.reset();
  return spare;
}

// What the spec sets stands.
void add_settings(const PackageSettings& settings, sandbox::Blueprint& blueprint,
                  os::Environment& variables) {
  variables.insert(settings.variables.begin(), settings.variables.end());
  for (const auto& [path, content] : settings.files) blueprint.files.push_back({path, content});
}

}  // namespace

Result<Ending> execute(Task& task, const Room& room, sandbox::Program program,
                       Supervision supervision) {
  sandbox::Workbench workbench = TRY(take_workbench(task));
  task.spent_workbenches.clear();  // The kernel warns of a layer that another mount still writes.
  sandbox::Blueprint blueprint = TRY(furnish(task, room));
  Reach reach = room.reach;
  PackageSettings packages = TRY(expand_groups(task.host, task.repository.root, reach));
  for (const PackageSettings* older : {&room.packages, &std::as_const(task).setup.settings}) {
    packages.variables.insert(older->variables.begin(), older->variables.end());
    packages.files.insert(older->files.begin(), older->files.end());
  }
  add_settings(packages, blueprint, program.environment);
  Uplink uplink(task, reach);
  TRY(uplink.furnish(blueprint, program.environment));
  if (room.use == Room::Use::work) offer_mayfly(blueprint, program.environment);
  sandbox::NetworkEnds ends = TRY(workbench.construct(blueprint));
  Approvals approvals(task);
  TRY(approvals.attend(supervision));
  std::optional<Desk> desk;
  if (room.use == Room::Use::work) {
    desk.emplace(task, TRY(Counter::open(std::move(ends.desk))));
    TRY(desk->attend(supervision));
  }
  TRY(uplink.connect(std::move(ends)));
  supervision.services.push_back({task.operator_line->fd(), [&] { return serve_operator(task); }});
  supervision.services.push_back({uplink.fd(), [&] { return uplink.serve(); }});
  supervision.review = [&, own = supervision.review](Duration elapsed) -> Result<Review> {
    Review review;
    if (own) review = TRY(own(elapsed));
    if (task.stop) review.stop_after = task.patience;
    return review;
  };
  Result<Ending> supervised = supervise(workbench, std::move(program), *task.signals, supervision);
  Result<> closed = approvals.close();
  if (desk && closed) closed = desk->close();
  Result<> finished = uplink.finish();
  const Ending ending = TRY(std::move(supervised));
  TRY(std::move(closed));
  TRY(std::move(finished));
  task.spent_workbenches.push_back(std::move(workbench));
  if (ending.cause == Ending::Cause::signal) stop_for_signal(task, ending.signal);
  return ending;
}

Result<> notice_requests(Task& task) {
  while (const std::optional<int> number = task.signals->next()) {
    if (asks_to_stop(*number)) stop_for_signal(task, *number);
  }
  return serve_operator(task);
}

void stop_for_budget(Task& task, const Ending& ending, std::string_view what) {
  const BudgetSpec& budget = task.spec.budget;
  if (ending.cause == Ending::Cause::output) {
    exhaust(task, Budget::output, "the log reached its limit of " + exact_size(budget.output));
  } else if (ending.cause == Ending::Cause::deadline) {
    exhaust(task, Budget::time,
            fmt::format("the {} ran for its limit of {}", what, exact_duration(budget.time)));
  }
}

OutputHandler log_keeping_tail(Task& task, std::string& tail) {
  return [&task, &tail](Stream /*stream*/, std::string_view bytes) {
    constexpr size_t tail_size = 4096;
    tail += bytes;
    tail.erase(0, tail.size() - std::min(tail.size(), tail_size));
    return task.log.append(bytes);
  };
}

}  // namespace mayfly::task
