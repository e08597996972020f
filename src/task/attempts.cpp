#include "task/attempts.h"

#include <poll.h>

#include <csignal>

#include <fmt/core.h>

#include "os/digest.h"
#include "task/detach.h"
#include "task/operator_line.h"
#include "task/supervise.h"

namespace mayfly::task {
namespace {

constexpr const char* lost_code = "attempt.lost";

std::string lost_to(const TaskRecord& winner) {
  return fmt::format("its sibling {} was accepted first", winner.id);
}

// A person who resumes a task wants its work, whatever became of the others.
bool is_racing(const Task& task) {
  return task.record.attempt && !task.is_resumed;
}

Result<> await_all(std::vector<os::Child>& supervisors, const os::Signals& signals) {
  for (os::Child& supervisor : supervisors) {
    for (std::array<pollfd, 2> watched{{{supervisor.pidfd(), POLLIN}, {signals.fd(), POLLIN}}};
         watched[0].revents == 0;) {
      TRY(checked(os::retry([&] { return ::poll(watched.data(), watched.size(), -1); }), "wait"));
      if (const int number = signals.next().value_or(0); asks_to_stop(number)) {
        for (const os::Child& one : supervisors) one.signal(number);
      }
    }
    TRY(supervisor.wait());
  }
  return {};
}

}  // namespace

Result<std::vector<TaskRecord>> run_attempts(
    const Host& host, const Proposal& proposal, const workspace::Oid& start, int64_t count,
    bool waits, const std::function<void(const TaskRecord&)>& on_first_created) {
  const std::string group = os::to_hex(os::random_bytes(8));
  std::vector<TaskRecord> records;
  std::vector<os::Child> supervisors;
  for (int64_t number = 1; number <= count; ++number) {
    const auto supervise_one = [&](store::Store& store, RunOptions options) {
      options.attempt = Sibling{group, number, count};
      return run(host, store, proposal, start, std::move(options));
    };
    Detached one = TRY(start_supervisor(host, Console(), supervise_one, waits));
    if (number == 1) on_first_created(one.record);
    records.push_back(std::move(one.record));
    supervisors.push_back(std::move(one.supervisor));
  }
  if (waits) {
    TRY(await_all(supervisors, TRY(watch_signals())));
  } else {
    for (os::Child& supervisor : supervisors) supervisor.release();
  }
  return records;
}

Result<> yield_to_winner(Task& task) {
  if (!is_racing(task)) return {};
  for (const TaskRecord& sibling : TRY(task.store.siblings(task.record))) {
    if (!sibling.branch.empty()) task.request_stop({lost_code, lost_to(sibling)});
  }
  return {};
}

Result<os::Fd> take_turn_to_deliver(Task& task) {
  if (!is_racing(task)) return os::Fd();
  os::Fd turn = TRY(task.store.home().open_file("attempts.lock", O_RDONLY | O_CREAT, 0600));
  TRY(os::lock(turn.get(), os::Lock::exclusive));
  // One that has made its branch may not have said so yet.
  for (const TaskRecord& sibling : TRY(task.store.siblings(task.record))) {
    if (!sibling.branch.empty() ||
        (!sibling.commit.empty() &&
         TRY(task.repository.branch_tip(sibling.branch_name())) == sibling.commit)) {
      task.request_stop({lost_code, lost_to(sibling)});
    }
  }
  return turn;
}

Result<> stop_siblings(Task& task) {
  if (!is_racing(task) || task.record.branch.empty()) return {};
  for (const TaskRecord& sibling : TRY(task.store.siblings(task.record))) {
    // One that does not listen yet will look before it starts its command.
    (void)call_supervisor(task.store, sibling.id, {"stop", lost_code, lost_to(task.record)});
  }
  return {};
}

}  // namespace mayfly::task
