// What the kill switch does to a task's supervisor. It needs the task's folder, and no database.

#pragma once

#include <string>
#include <utility>

#include "os/clock.h"
#include "os/dir.h"

namespace mayfly::task {

class SupervisorControl {
 public:
  // `tasks` is the store's folder of that name, and must outlast this.
  SupervisorControl(const os::Dir& tasks, std::string id) : tasks_(tasks), id_(std::move(id)) {}

  // Has the supervisor, if one listens, read the orders.
  void notify();

  // Whether it has answered, and so has obeyed them.
  bool await_answer(os::Clock::time_point deadline);

  void freeze() const;

  // Until nothing of the task runs. At the deadline, the supervisor is killed.
  Result<> await_idle(os::Clock::time_point deadline);

  Result<> kill();

  Result<os::Dir> folder() const { return tasks_.make_dir(id_, 0700); }

 private:
  const os::Dir& tasks_;
  std::string id_;
  os::Fd call_;
};

}  // namespace mayfly::task
