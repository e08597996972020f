#include "task/vigil.h"

#include <algorithm>

#include <fmt/core.h>

#include "task/checkpoints.h"
#include "task/escalation.h"
#include "task/spending.h"

namespace mayfly::task {
namespace {

constexpr double warning_share = 0.9;

// The most by which `show`, or the record after a crash, lags in what has been spent.
constexpr Duration save_interval = std::chrono::seconds(15);

constexpr const char* sum_up =
    "The task is stopped at the limit. Finish the step at hand, then sum up: record what is done "
    "and what comes next with `mayfly task note --done TEXT --next TEXT`, and say the same.";

}  // namespace

Result<Review> Vigil::review(Duration elapsed) {
  Usage& usage = task_.record.usage;
  set_time_used(elapsed);
  usage.time = task_.time_so_far();
  usage.output = task_.log.size();
  if (task_.stop) return Review{};
  for (const Budget budget : all_budgets()) TRY(look_at(budget));

  const Duration interval = task_.spec.checkpoint_interval;
  if (elapsed - last_checkpoint_ >= interval) {
    const os::Clock::time_point began = os::Clock::now();
    TRY(try_checkpoint(task_, CheckpointCause::periodic));
    last_checkpoint_ = elapsed + std::chrono::duration_cast<Duration>(os::Clock::now() - began);
  }
  if (elapsed - last_save_ >= save_interval) {
    last_save_ = elapsed;
    TRY(task_.save({}));
  }
  Duration next = std::min(last_checkpoint_ + interval, last_save_ + save_interval) - elapsed;
  const Duration until_warning =
      std::chrono::ceil<Duration>(task_.spec.budget.time * warning_share) - usage.command_time;
  if (until_warning > Duration()) next = std::min(next, until_warning);
  return Review{.next = next};
}

Result<> Vigil::look_at(Budget budget) {
  // What the siblings have spent has to be read from the store, so only when this one spends.
  const double used = allowance_of(budget, task_.spec.budget, task_.record.usage).used;
  if (std::exchange(last_seen_[budget], used) == used) return {};
  const Allowance one = TRY(allowance(task_, budget));
  if (!one.has_reached(warning_share)) return {};
  const std::string code = fmt::format("budget.{}", to_name(budget));
  if (std::ranges::count(task_.record.warnings, code, &Warning::code) > 0) return {};

  const Warning warning{
      code, fmt::format("the {} budget is nearly spent: {} of {}", to_name(budget),
                        rough_amount(budget, one.used), rough_amount(budget, *one.limit))};
  TRY(try_checkpoint(task_, CheckpointCause::budget, std::string(to_name(budget))));
  TRY(warn(task_, warning, sum_up));
  return escalate(task_, code, warning.message);
}

}  // namespace mayfly::task
