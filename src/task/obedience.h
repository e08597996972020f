// How a person's orders (store/orders.h) take effect, in a supervisor and in every other command.

#pragma once

#include "store/orders.h"
#include "task/supervise.h"
#include "task/uplink.h"

namespace mayfly::task {

inline constexpr const char* operator_code = "operator";

Result<store::Orders> orders_for(const store::Store& store, const TaskRecord& record);

// Before anything of the class is started or resumed.
Result<> refuse_if_halted(const store::Store& store, const std::string& task_class);

// Before anything of a task's leaves the store.
Result<> refuse_if_frozen(const store::Store& store, const TaskRecord& record);

Reason frozen_reason(const TaskRecord& record);

// Makes the record say what is cut, revoked and frozen. Returns what to journal.
std::vector<Event> adopt_orders(TaskRecord& record, const store::Orders& orders);

// Reads the orders, has them hold, and then journals what is new.
Result<> heed_orders(Task& task);

// Waits while the task is paused. The caller may then run a program, or deliver, while it keeps the
// returned lock, unless task.stop or task.orders forbids it.
Result<os::Dir> begin_acting(Task& task);

// While it lives, heed_orders() reaches a workbench, its gateway and its tools.
class Reins {
 public:
  Reins(Task& task, sandbox::Workbench& workbench, Uplink& uplink);
  Reins(const Reins&) = delete;
  ~Reins() { task_.enforce = std::move(outer_); }

  // Once the uplink is connected, and before the program starts.
  Result<> attend(Supervision& supervision);

 private:
  Result<> enforce(const store::Orders& orders);
  Duration take_paused_time();

  Task& task_;
  sandbox::Workbench& workbench_;
  Uplink& uplink_;
  decltype(Task::enforce) outer_ = task_.enforce;  // For what outlasts the workbench.
  os::Deadline paused_since_;
};

}  // namespace mayfly::task
