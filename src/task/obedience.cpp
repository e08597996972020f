#include "task/obedience.h"

#include <poll.h>

#include <array>

#include <fmt/core.h>

#include "task/approvals.h"
#include "task/execution.h"

namespace mayfly::task {
namespace {

using store::Orders;

Event order_event(std::string_view name) {
  return {fmt::format("operator.{}", name)};
}

void follow_pause(Task& task, std::vector<Event>& events) {
  State& state = task.record.verdict.state;
  if (task.orders.paused == task.state_before_pause.has_value()) return;
  if (task.orders.paused) {
    task.state_before_pause = std::exchange(state, State::paused);
    task.announce("paused by a person; to go on: mayfly thaw " + task.record.id);
    events.push_back(order_event("pause"));
    return;
  }
  if (state == State::paused) state = *task.state_before_pause;
  task.state_before_pause.reset();
  if (!task.stop) events.push_back({"operator.thaw", {{"lifts", std::string("pause")}}});
}

}  // namespace

Result<Orders> orders_for(const store::Store& store, const TaskRecord& record) {
  const os::Dir folder = TRY(store.tasks().make_dir(record.id, 0700));
  return store::read_orders(store.home(), folder, record.task_class);
}

Result<> refuse_if_halted(const store::Store& store, const std::string& task_class) {
  if (!TRY(store::is_halted(store.home(), task_class))) return {};
  const bool is_for_all = TRY(store::is_halted(store.home(), ""));
  return refuse("halted",
                is_for_all ? "a person has halted all tasks"
                           : "a person has halted the tasks of the class " + task_class,
                fmt::format("When it is safe to go on: mayfly unhalt{}",
                            is_for_all ? "" : " --class " + task_class));
}

Result<> refuse_if_frozen(const store::Store& store, const TaskRecord& record) {
  TRY(refuse_if_halted(store, record.task_class));
  if (!TRY(orders_for(store, record)).frozen) return {};
  return refuse(
      "task.frozen",
      fmt::format("a person has frozen the task {}, so nothing leaves it", record.handle()),
      "When it is safe: mayfly thaw " + record.id);
}

Reason frozen_reason(const TaskRecord& record) {
  return {operator_code, "it passed, but a person has frozen it, so it was not delivered",
          fmt::format("To deliver it: mayfly thaw {0} && mayfly resume {0}", record.id)};
}

std::vector<Event> adopt_orders(TaskRecord& record, const Orders& orders) {
  std::vector<Event> events;
  const auto follow = [&](bool& recorded, bool stands, const char* name, const char* undoing) {
    if (std::exchange(recorded, stands) == stands) return;
    events.push_back(order_event(stands ? name : undoing));
    if (!stands) events.back().data["lifts"] = std::string(name);
  };
  follow(record.cut, orders.cut, "cut", "thaw");
  follow(record.frozen, orders.frozen, "freeze", "thaw");
  follow(record.revoked, orders.revoked, "revoke", "regrant");
  return events;
}

Result<> heed_orders(Task& task) {
  Orders orders = TRY(store::read_orders(task.store.home(), task.folder, task.record.task_class));
  // What has ended the task cannot be taken back.
  orders.halted |= task.orders.halted;
  orders.stopped |= task.orders.stopped;
  const Orders before = std::exchange(task.orders, orders);
  if (orders.ends_task()) {
    task.request_stop(
        {operator_code, orders.halted ? "a person halted it" : "a person stopped it"});
  }
  if (task.enforce) TRY(task.enforce(orders));

  task.orders.paused &= !task.stop;
  std::vector<Event> events = adopt_orders(task.record, orders);
  if (orders.stopped && !before.stopped) events.push_back(order_event("stop"));
  if (orders.halted && !before.halted) events.push_back(order_event("halt"));
  follow_pause(task, events);
  return events.empty() ? Result<>() : task.save(events);
}

Result<os::Dir> begin_acting(Task& task) {
  for (;;) {
    {
      os::Dir lock = TRY(store::lock_to_act(task.folder));
      TRY(heed_orders(task));
      if (!task.orders.paused) return lock;
    }
    std::array<pollfd, 2> watched{
        {{task.signals->fd(), POLLIN}, {task.operator_line->fd(), POLLIN}}};
    constexpr int look_again_milliseconds = 1000;
    ::poll(watched.data(), watched.size(), look_again_milliseconds);
    TRY(notice_requests(task));
  }
}

Reins::Reins(Task& task, sandbox::Workbench& workbench, Uplink& uplink)
    : task_(task), workbench_(workbench), uplink_(uplink) {}

Result<> Reins::attend(Supervision& supervision) {
  const Orders& orders = task_.orders;
  TRY(uplink_.restrict({orders.cut, orders.revoked, orders.frozen}));
  task_.enforce = [this](const Orders& now) { return enforce(now); };
  supervision.excused_time = [this, own = supervision.excused_time] {
    return std::max(take_paused_time(), own ? own() : Duration());
  };
  return {};
}

Result<> Reins::enforce(const Orders& orders) {
  // A paused program gets no last seconds: it was paused so as to do nothing more.
  if (orders.halted || (orders.stopped && paused_since_)) {
    workbench_.kill();
    TRY(uplink_.sever());
  } else {
    TRY(uplink_.restrict({orders.cut, orders.revoked, orders.frozen}));
    const bool pauses = orders.paused && !task_.stop;
    if (pauses != paused_since_.has_value()) {
      if (const Result<> done = workbench_.set_paused(pauses); !done) {
        workbench_.kill();
        task_.request_stop({operator_code, "it could not be paused: " + done.error().message});
      }
      paused_since_ = pauses ? os::Deadline(os::Clock::now()) : std::nullopt;
    }
  }
  if (outer_) TRY(outer_(orders));
  if (!orders.ends_task() && !orders.revoked && !orders.frozen) return {};
  const std::string why = "a person has taken the task's tools away";
  TRY(withdraw_requests(task_, RequestKind::tool, why));
  return task_.end_tool_calls ? task_.end_tool_calls(refuse("tool.revoked", why).value())
                              : Result<>();
}

Duration Reins::take_paused_time() {
  if (!paused_since_) return {};
  const Duration paused = std::chrono::floor<Duration>(os::Clock::now() - *paused_since_);
  *paused_since_ += paused;
  return paused;
}

}  // namespace mayfly::task
