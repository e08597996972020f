// What a person has ordered with the kill switch. Each order is an empty file, and not a row,
// because a supervisor that hangs may hold the database's lock:
//
//   tasks/<id>/order-<name>    for one task
//   halt, halt-<class>         for all, or all of a class
//
// A supervisor runs a program, or delivers, only under a shared lock on its scratch folder, and
// reads the orders after taking it. So an order holds as soon as that lock is seen to be free.

#pragma once

#include <optional>

#include "model/names.h"
#include "os/dir.h"

namespace mayfly::store {

enum class Order { pause, stop, cut, revoke, freeze };
constexpr auto names_of(Order) {
  return name_list("pause", "stop", "cut", "revoke", "freeze");
}

struct Orders {
  bool paused = false;
  bool stopped = false;
  bool cut = false;
  bool revoked = false;
  bool frozen = false;
  bool halted = false;

  bool ends_task() const { return stopped || halted; }
  void fields(auto& visit) { visit(paused, stopped, cut, revoked, frozen, halted); }
};

Result<Orders> read_orders(const os::Dir& home, const os::Dir& task, const std::string& task_class);

// Neither is synced.
Result<> set_order(const os::Dir& task, Order order, bool stands);
Result<> set_halt(const os::Dir& home, const std::string& task_class, bool stands);

// The halted classes. An empty one stands for every task.
Result<Strings> list_halts(const os::Dir& home);
Result<bool> is_halted(const os::Dir& home, const std::string& task_class);

Result<os::Dir> lock_to_act(const os::Dir& task);
Result<bool> is_acting(const os::Dir& task);

// The same for a person's `approve`, which performs a proposal, and reads the orders as it waits.
Result<os::Fd> lock_to_release(const os::Dir& task);
Result<bool> is_releasing(const os::Dir& tasks, const std::string& id);

}  // namespace mayfly::store
