#include "task/execution.h"

#include <csignal>
#include <cstring>

#include <fmt/core.h>

#include "task/approvals.h"
#include "task/copying.h"
#include "task/desk.h"
#include "task/exec_service.h"
#include "task/gvisor.h"
#include "task/obedience.h"
#include "task/operator_line.h"
#include "task/package_groups.h"
#include "task/resources.h"
#include "task/spending.h"
#include "task/temporary_worktrees.h"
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

// What the spec sets stands. Returns the room's reach, with its groups expanded.
Result<Reach> add_package_settings(const Task& task, const Room& room,
                                   sandbox::Blueprint& blueprint, os::Environment& variables) {
  Reach reach = room.reach;
  PackageSettings settings = TRY(expand_groups(task.host, task.repository.root, reach));
  for (const PackageSettings* older : {&room.packages, &task.setup.settings}) {
    settings.variables.insert(older->variables.begin(), older->variables.end());
    settings.files.insert(older->files.begin(), older->files.end());
  }
  variables.insert(settings.variables.begin(), settings.variables.end());
  for (const auto& [path, content] : settings.files) blueprint.files.push_back({path, content});
  return reach;
}

// Enough for git, however small the task's own budgets are.
BudgetSpec limits_for_inquiry(const BudgetSpec& budget) {
  return {.memory = std::max(budget.memory, gibibyte), .disk = UINT64_MAX};
}

void stop_for_excess(Task& task, const Excess& excess) {
  if (excess.budget) {
    exhaust(task, *excess.budget, excess.what);
  } else {
    task.request_stop(
        {"disk.full", excess.what,
         "Make room, for example with `mayfly gc`, and then: mayfly resume " + task.record.id});
  }
}

// supervise(), with the task's stop and its resources among the reasons to end.
Result<Ending> supervise_within(Task& task, sandbox::Workbench& workbench, ResourceWatch& resources,
                                sandbox::Program program, Supervision supervision) {
  const bool is_charged = !supervision.is_inquiry;
  bool has_exceeded = false;
  // Whether it counts. An inquiry only reads, so a full disk is nothing to it.
  const auto notice = [&](const std::optional<Excess>& excess) {
    if (!excess || (!is_charged && !excess->budget)) return false;
    if (is_charged) stop_for_excess(task, *excess);
    return has_exceeded = true;
  };
  supervision.review = [&, own = supervision.review](Duration elapsed) -> Result<Review> {
    // Given time to end by itself, a program would go on filling the memory or the disk.
    const std::optional<Excess> excess = resources.look();
    if (notice(excess) && excess->budget != Budget::cpu) workbench.signal(SIGKILL);
    Review review;
    if (own) review = TRY(own(elapsed));
    if (task.stop && is_charged) review.stop_after = task.patience;
    review.next = std::min(review.next.value_or(Duration::max()), resources.until_next_look());
    return review;
  };
  if (workbench.cgroup().does(sandbox::CgroupJob::freezer)) {
    task.set_frozen = [&](bool frozen) { return workbench.set_frozen(frozen); };
  }
  Result<Ending> ending = supervise(workbench, std::move(program), *task.signals, supervision);
  task.set_frozen = nullptr;
  if (ending && ending->cause == Ending::Cause::signal) stop_for_signal(task, ending->signal);

  const std::optional<Excess> last = resources.look_finally(ending ? ending->status : std::nullopt);
  // On a full disk, the first thing to fail may be a write of the supervisor's own.
  if (notice(last) && !ending && !last->budget) ending = Ending();
  if (ending && has_exceeded && ending->cause == Ending::Cause::exit) {
    ending->cause = Ending::Cause::review;
  }
  return ending;
}

}  // namespace

Result<Ending> execute(Task& task, const Room& room, sandbox::Program program,
                       Supervision supervision) {
  const os::Dir acting = TRY(begin_acting(task));
  const bool is_inquiry = supervision.is_inquiry;
  if (task.orders.halted || (task.stop && !is_inquiry)) return Ending{Ending::Cause::review};

  sandbox::Workbench workbench = TRY(take_workbench(task));
  if (task.spec.environment.isolation == Isolation::gvisor) {
    workbench.use_gvisor(TRY(locate_runsc(task.host)));
  }
  task.spent_workbenches.clear();  // The kernel warns of a layer that another mount still writes.
  sandbox::Blueprint blueprint = TRY(furnish(task, room));
  const Reach reach = TRY(add_package_settings(task, room, blueprint, program.environment));
  Uplink uplink(task, reach);
  TRY(uplink.furnish(blueprint, program.environment));
  if (room.use == Room::Use::work) offer_mayfly(blueprint, program.environment);

  Copies copies;
  if (task.copies_files) {
    task.progress("copying files");
    const bool writes_last = room.use != Room::Use::inspect;
    copies = TRY(Copies::make(task.folder, task.store.home().path(), blueprint, writes_last,
                              workbench.id_lent_by_root()));
    task.progress("");
  }

  const BudgetSpec limits = is_inquiry ? limits_for_inquiry(task.spec.budget) : task.spec.budget;
  Usage uncharged;
  std::optional<ResourceWatch> resources;
  resources.emplace(limits, is_inquiry ? uncharged : task.record.usage, task.folder, workbench);
  resources->discount(copies.copied_size());
  blueprint.scratch_size = scratch_size(limits);
  const auto make_cgroup = [&] { return resources->make_cgroup(task.host.environment); };
  sandbox::NetworkEnds ends = TRY(workbench.construct(blueprint, make_cgroup));
  TRY(resources->prepare(program));
  if (!is_inquiry) {
    for (const auto& [budget, how] : resources->enforcement()) {
      task.record.enforcement[budget] = how;
    }
  }

  const TemporaryFolders temporary =
      room.use == Room::Use::work ? TemporaryFolders(workbench) : TemporaryFolders();

  Approvals approvals(task);
  TRY(approvals.attend(supervision));
  std::optional<Desk> desk;
  std::optional<ExecService> commands;
  if (room.use == Room::Use::work) {
    desk.emplace(task, TRY(Counter::open(std::move(ends.desk))));
    TRY(desk->attend(supervision));
    commands.emplace(task, workbench, *desk, program).attend(supervision);
  }
  TRY(uplink.connect(std::move(ends)));
  Reins reins(task, workbench, uplink);
  TRY(reins.attend(supervision));
  supervision.services.push_back({task.operator_line->fd(), [&] { return serve_operator(task); }});
  supervision.services.push_back({uplink.fd(), [&] { return uplink.serve(); }});
  if (task.copies_files) task.fold_copies = [&] { return copies.fold(task.folder); };
  Result<Ending> supervised =
      supervise_within(task, workbench, *resources, std::move(program), std::move(supervision));
  task.fold_copies = nullptr;
  resources.reset();
  Result<> closed = approvals.close();
  if (desk && closed) closed = desk->close();
  if (commands && closed) closed = commands->close(supervised);
  Result<> finished = uplink.finish();
  if (task.copies_files) TRY(finish_copies(task.folder));
  temporary.save_worktrees(task.folder, task.repository.root, limits.disk, task.record.notes);
  const Ending ending = TRY(std::move(supervised));
  TRY(std::move(closed));
  TRY(std::move(finished));
  task.spent_workbenches.push_back(std::move(workbench));
  return ending;
}

Result<> notice_requests(Task& task) {
  while (const std::optional<int> number = task.signals->next()) {
    if (asks_to_stop(*number)) stop_for_signal(task, *number);
  }
  TRY(serve_operator(task));
  return heed_orders(task);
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

}  // namespace mayfly::task
