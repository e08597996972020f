#include "mcp/custody.h"

#include <fcntl.h>

#include <algorithm>

#include <fmt/core.h>

#include "agents/prompt.h"
#include "task/detach.h"
#include "task/narrowing.h"
#include "task/obedience.h"
#include "task/recovery.h"
#include "task/resume.h"

namespace mayfly::mcp {
namespace {

constexpr std::string_view starting_turn = "starting a supervisor";
constexpr int64_t journal_page = 1000;

int lock_byte(const os::Fd& file, std::string_view subject, int16_t type) {
  const struct flock range{
      .l_type = type,
      .l_whence = SEEK_SET,
      .l_start = static_cast<off_t>(std::hash<std::string_view>()(subject) >> 2),
      .l_len = 1};
  return os::retry([&] { return ::fcntl(file.get(), F_SETLKW, &range); });
}

Result<int64_t> retries_made(store::Store& store, const std::string& id) {
  int64_t count = 0;
  for (int64_t after = 0;;) {
    const std::vector<JournalEntry> page = TRY(store.journal(id, after, journal_page));
    if (page.empty()) return count;
    count += std::ranges::count(page, "agent.retried", &JournalEntry::type);
    after = page.back().sequence;
  }
}

Failure is_over(const TaskRecord& record) {
  const std::optional<Reason>& reason = record.verdict.reason;
  return refuse("task.ended",
                fmt::format("the workbench {} has ended: it is {}{}", record.id,
                            to_name(record.state()), reason ? " (" + reason->message + ")" : ""),
                is_held(record.state())
                    ? "Its work is held. Only a person can take it up: mayfly resume " + record.id
                    : "Create another.");
}

Result<> await_workbench(const task::Host& host, const std::string& id) {
  const Result<os::Fd> call = TRY(task::Remote::open(host, id)).await_ready();
  const Result<task::Response> ready = call ? task::await_response(*call) : Failure(call.error());
  return ready ? Result<>() : Failure(task::explain_silence(host, id, ready.error()));
}

Result<TaskRecord> start_detached(const task::Host& host, const task::Supervisor& supervisor) {
  task::Detached started = TRY(task::start_supervisor(host, {}, supervisor));
  started.supervisor.release();
  return std::move(started.record);
}

}  // namespace

Result<Custody> Custody::open(task::Host host, task::Proposal ceiling, int64_t most) {
  Custody custody;
  custody.host_ = std::move(host);
  custody.ceiling_ = std::move(ceiling);
  custody.most_ = most;
  custody.turns_ = TRY(os::memory_file());
  return custody;
}

Result<Custody::Held> Custody::create(const Json& wishes, const Remarker& remark) const {
  task::Proposal proposal = TRY(task::narrow(host_, ceiling_, wishes));
  const workspace::Oid start = TRY(task::admit(host_, proposal));
  TRY(take_turn(starting_turn));
  {
    store::Store store = TRY(task::open_store(host_));
    TRY(require_room(store));
    TRY(require_own_name(store, proposal.spec.name));
  }
  const TaskRecord record =
      TRY(start_detached(host_, [&](store::Store& store, task::RunOptions options) {
        return task::run(host_, store, proposal, start, std::move(options));
      }));
  end_turn(starting_turn);
  remark("preparing the workbench " + record.id);
  TRY(await_workbench(host_, record.id));
  TaskRecord ready = TRY(find(record.id));
  return Held{std::move(ready), std::move(proposal.spec)};
}

Result<TaskRecord> Custody::find(store::Store& store, const std::string& id) const {
  if (TRY(store.knows(id))) {
    TaskRecord record = TRY(store.find(id));
    if (TRY(holds(store, record))) return record;
  }
  return refuse("task.not_found", "this server has no workbench " + shortened(id, 60),
                "Give the workbench_id that workbench_create returned.");
}

Result<TaskRecord> Custody::find(const std::string& id) const {
  store::Store store = TRY(task::open_store(host_));
  return find(store, id);
}

Result<task::Remote> Custody::enter(const std::string& id, const Remarker& remark) const {
  if (!is_live(TRY(find(id)).state())) TRY(resume_if_rejected(id, remark));
  return task::Remote::open(host_, id);
}

Result<int64_t> Custody::retries_left(store::Store& store, const TaskRecord& record) const {
  if (!is_live(record.state()) && !agents::is_worth_retrying(record.verdict, record)) return 0;
  const store::Orders orders = TRY(task::orders_for(store, record));
  if (orders.ends_task() || orders.frozen) return 0;
  const int64_t allowed = TRY(task::stored_spec(store, record.id)).agent.retries;
  return std::max<int64_t>(0, allowed - TRY(retries_made(store, record.id)));
}

Result<> Custody::take_turn(std::string_view subject) const {
  TRY(checked(lock_byte(turns_, subject, F_WRLCK), "wait for another call"));
  return {};
}

void Custody::end_turn(std::string_view subject) const {
  lock_byte(turns_, subject, F_UNLCK);
}

// A fork has its origin's spec, and is the person's own.
Result<bool> Custody::holds(store::Store& store, const TaskRecord& record) const {
  return record.is_driven && record.forked_from.empty() &&
         task::is_made_under(ceiling_, TRY(store.contract(record.id)));
}

Result<> Custody::require_room(store::Store& store) const {
  int64_t live = 0;
  for (const std::string& id : TRY(store.live_ids())) live += find(store, id) ? 1 : 0;
  if (live < most_) return {};
  return refuse("task.too_many",
                fmt::format("this server's spec has its limit of live workbenches, {}", most_),
                "Finish or stop one. `mayfly ls` shows them to a person.");
}

// A name means the latest task that has it, so the user's next command could go astray.
Result<> Custody::require_own_name(store::Store& store, const std::string& name) const {
  if (name == ceiling_.spec.name) return {};
  store.look_from(ceiling_.repository.root);
  const Result<TaskRecord> other = store.find(name);
  if (other ? TRY(holds(store, *other)) : other.error().code == "task.not_found") return {};
  return refuse("task.name_taken", fmt::format("the name {} means another task", name),
                "Choose another.");
}

Result<> Custody::resume_if_rejected(const std::string& id, const Remarker& remark) const {
  task::Resumption request{.from = {id}};
  TRY(take_turn(starting_turn));
  {
    store::Store store = TRY(task::open_store(host_));
    const TaskRecord record = TRY(find(store, id));
    if (!is_live(record.state())) {
      if (TRY(retries_left(store, record)) == 0) return is_over(record);
      TRY(require_room(store));
      request.retry = TRY(retries_made(store, id)) + 1;
    }
  }
  if (request.retry != 0) {
    remark("taking the rejected work up again");
    TRY(start_detached(host_, [&](store::Store& store, task::RunOptions options) {
      return task::resume(host_, store, request, std::move(options));
    }));
  }
  end_turn(starting_turn);
  return await_workbench(host_, id);
}

}  // namespace mayfly::mcp
