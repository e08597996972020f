#include "task/spending.h"

#include <fmt/core.h>

namespace mayfly::task {

Result<Allowance> allowance(Task& task, Budget budget) {
  return allowance_of(budget, task.spec.budget, task.record.usage);
}

void exhaust(Task& task, Budget budget, std::string what, Duration patience) {
  const std::string_view name = to_name(budget);
  const double limit = allowance_of(budget, task.spec.budget, {}).limit.value_or(0);
  if (what.empty()) {
    what = fmt::format("its {} budget of {} is used up", name, exact_amount(budget, limit));
  }
  task.request_stop({fmt::format("budget.{}", name), std::move(what),
                     fmt::format("Go on with a higher total: mayfly resume {} --budget {}={}",
                                 task.record.id, name, exact_amount(budget, 2 * limit))},
                    patience);
}

Result<> warn(Task& task, const Warning& warning, std::string_view advice) {
  task.record.warnings.push_back(warning);
  task.untold.push_back(
      fmt::format("Mayfly, which supervises this task: {}. {}", warning.message, advice));
  task.announce(printable(warning.message));
  return task.save({{"agent.warned", {{"code", warning.code}}}});
}

}  // namespace mayfly::task
