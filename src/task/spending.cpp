#include "task/spending.h"

#include <fmt/core.h>

namespace mayfly::task {

Result<Allowance> allowance(Task& task, Budget budget) {
  Allowance own = allowance_of(budget, task.spec.budget, task.record.usage);
  const bool is_shared = budget == Budget::tokens || budget == Budget::cost;
  if (!is_shared || !own.limit || !task.record.attempt) return own;
  for (const TaskRecord& sibling : TRY(task.store.siblings(task.record))) {
    own.used += allowance_of(budget, {}, sibling.usage).used;
  }
  return own;
}

void exhaust(Task& task, Budget budget, std::string what, Duration patience) {
  const std::string_view name = to_name(budget);
  const Allowance spent = allowance(task, budget).value_or(Allowance{budget});
  const double limit = spent.limit.value_or(0);
  if (what.empty()) {
    what = fmt::format("its {} budget of {} is used up", name, exact_amount(budget, limit));
  }
  task.request_stop({fmt::format("budget.{}", name), std::move(what),
                     fmt::format("Go on with a higher total: mayfly resume {} --budget {}={}",
                                 task.record.id, name, doubled(spent))},
                    patience);
}

Result<> warn(Task& task, const Warning& warning, std::string_view advice) {
  const std::string message = task.log.masked(warning.message);
  task.record.warnings.push_back({warning.code, message});
  task.untold.push_back(fmt::format("Mayfly, which supervises this task: {}. {}", message, advice));
  task.announce(printable(message));
  return task.save({{"agent.warned", {{"code", warning.code}}}});
}

}  // namespace mayfly::task
