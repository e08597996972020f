#include "store/orders.h"

#include "os/tree.h"
#include "store/layout.h"

namespace mayfly::store {
namespace {

constexpr std::string_view halt_prefix = "halt-";

std::string order_file(Order order) {
  return "order-" + std::string(to_name(order));
}

std::string halt_file(const std::string& task_class) {
  return task_class.empty() ? "halt" : std::string(halt_prefix) + task_class;
}

// A failure to look must not pass for the absence of an order.
Result<bool> has_mark(const os::Dir& folder, const std::string& name) {
  return TRY(folder.status(name)).has_value();
}

Result<> set_mark(const os::Dir& folder, const std::string& name, bool stands) {
  return stands ? folder.write_file(name, "", 0600) : os::remove_tree(folder, name);
}

}  // namespace

Result<Orders> read_orders(const os::Dir& home, const os::Dir& task,
                           const std::string& task_class) {
  Orders orders;
  for (const auto& [order, stands] : {std::pair{Order::pause, &orders.paused},
                                      {Order::stop, &orders.stopped},
                                      {Order::cut, &orders.cut},
                                      {Order::revoke, &orders.revoked},
                                      {Order::freeze, &orders.frozen}}) {
    *stands = TRY(has_mark(task, order_file(order)));
  }
  orders.halted = TRY(is_halted(home, task_class));
  return orders;
}

Result<> set_order(const os::Dir& task, Order order, bool stands) {
  return set_mark(task, order_file(order), stands);
}

Result<> set_halt(const os::Dir& home, const std::string& task_class, bool stands) {
  return set_mark(home, halt_file(task_class), stands);
}

Result<Strings> list_halts(const os::Dir& home) {
  Strings classes;
  for (const std::string& name : TRY(home.list())) {
    if (name == halt_file("")) classes.emplace_back();
    if (name.starts_with(halt_prefix)) classes.push_back(name.substr(halt_prefix.size()));
  }
  return classes;
}

Result<bool> is_halted(const os::Dir& home, const std::string& task_class) {
  if (TRY(has_mark(home, halt_file("")))) return true;
  return task_class.empty() ? false : has_mark(home, halt_file(task_class));
}

Result<os::Dir> lock_to_act(const os::Dir& task) {
  os::Dir scratch = TRY(task.open_dir(layout::scratch));
  TRY(os::lock(scratch.fd(), os::Lock::shared));
  return scratch;
}

Result<bool> is_acting(const os::Dir& task) {
  const Result<os::Dir> scratch = task.open_dir(layout::scratch);
  if (scratch) return !TRY(os::try_lock(scratch->fd(), os::Lock::exclusive));
  return scratch.error().system_error == ENOENT ? Result<bool>(false) : Failure(scratch.error());
}

Result<os::Fd> lock_to_release(const os::Dir& task) {
  os::Fd lock = TRY(task.open_file(layout::releasing, O_RDWR | O_CREAT, 0600));
  TRY(os::lock(lock.get(), os::Lock::shared));
  return lock;
}

Result<bool> is_releasing(const os::Dir& tasks, const std::string& id) {
  const Result<os::Fd> lock = tasks.open_file(id + "/" + layout::releasing, O_RDWR);
  if (lock) return !TRY(os::try_lock(lock->get(), os::Lock::exclusive));
  return lock.error().system_error == ENOENT ? Result<bool>(false) : Failure(lock.error());
}

}  // namespace mayfly::store
