#include "task/phases/siblings.h"

#include <fmt/core.h>

#include "task/rpc/control_client.h"

namespace mayfly::task {
namespace {

constexpr const char* lost_code = "attempt.lost";

std::string lost_to(const TaskRecord& winner) {
  return fmt::format("its sibling {} was accepted first", winner.id);
}

// A person who resumes a task wants its work, whatever became of the others.
bool is_racing(const Task& task) {
  return task.recorder.record().attempt && !task.context.is_resumed;
}

}  // namespace

Result<> yield_to_winner(Task& task) {
  if (!is_racing(task)) return {};
  for (const TaskRecord& sibling : TRY(task.recorder.store().siblings(task.recorder.record()))) {
    if (!sibling.branch.empty()) task.stop.request({lost_code, lost_to(sibling)});
  }
  return {};
}

Result<os::Fd> take_turn_to_deliver(Task& task) {
  if (!is_racing(task)) return os::Fd();
  os::Fd turn =
      TRY(task.recorder.store().home().open_file("attempts.lock", O_RDONLY | O_CREAT, 0600));
  TRY(os::lock(turn.get(), os::Lock::exclusive));
  // One that has made its branch may not have said so yet.
  for (const TaskRecord& sibling : TRY(task.recorder.store().siblings(task.recorder.record()))) {
    if (!sibling.branch.empty() ||
        (!sibling.commit.empty() &&
         TRY(task.context.repository.branch_tip(sibling.branch_name())) == sibling.commit)) {
      task.stop.request({lost_code, lost_to(sibling)});
    }
  }
  return turn;
}

Result<> stop_siblings(Task& task) {
  if (!is_racing(task) || task.recorder.record().branch.empty()) return {};
  for (const TaskRecord& sibling : TRY(task.recorder.store().siblings(task.recorder.record()))) {
    // One that does not listen yet will look before it starts its command.
    (void)call_supervisor(task.recorder.store(), sibling.id,
                          control_request::Stop{lost_code, lost_to(task.recorder.record())});
  }
  return {};
}

}  // namespace mayfly::task
