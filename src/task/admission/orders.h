// What a person's orders (store/orders.h) forbid, and how the record shows them.

#pragma once

#include "store/orders.h"
#include "store/store.h"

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

}  // namespace mayfly::task
