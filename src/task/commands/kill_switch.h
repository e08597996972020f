// A person's side of pause, stop, cut, revoke, freeze, thaw and halt. Each returns only once the
// order holds. A supervisor that does not see to that in time is killed, which stops its task.
//
// The store need not have been recovered: that may have to wait for the one that hangs.

#pragma once

#include "store/orders.h"
#include "store/store.h"
#include "task/admission/host.h"

namespace mayfly::task {

// These return the task as it then is.
Result<TaskRecord> give_order(const Host& host, store::Store& store, const std::string& handle,
                              store::Order order);
Result<TaskRecord> thaw(const Host& host, store::Store& store, const std::string& handle);

// For orders whose files are written already.
Result<TaskRecord> have_orders_hold(const Host& host, store::Store& store, const std::string& id);

// An empty class stands for every task. It also halts each namespace in which a task is live, and
// with ExecutorKind::kubernetes the current one. Returns the ids of the tasks that were live.
Result<Strings> halt(const Host& host, store::Store& store, const std::string& task_class,
                     ExecutorKind also = ExecutorKind::local);

// Opens the store for halt(). If its database cannot be opened, this halts the machine without it,
// and then fails with an error that says so.
Result<store::Store> open_to_halt(const Host& host, const std::string& task_class);

// Without a class, lifts every halt. Returns those that still stand here, as store::list_halts.
Result<Strings> unhalt(const Host& host, store::Store& store, const std::string& task_class,
                       ExecutorKind also = ExecutorKind::local);

}  // namespace mayfly::task
