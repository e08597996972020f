#include "task/held_task.h"

#include <thread>

#include <fmt/core.h>

#include "model/json.h"
#include "os/tree.h"
#include "store/file_history.h"
#include "task/checkpoints.h"
#include "task/operator_line.h"
#include "task/recovery.h"
#include "task/resume_lock.h"

namespace mayfly::task {
namespace {

using store::FileHistory;

Result<Checkpoint> settle_stored(const Host& host, store::Store& store, const std::string& id) {
  TRY(refuse_if_resuming(store, id));
  const std::unique_ptr<StoredWork> work = TRY(StoredWork::claim(host, store, id));
  TRY(require_held(store, work->record));
  return settle(store, *work, TRY(stored_spec(store, id)));
}

}  // namespace

Result<CheckpointName> CheckpointName::parse(std::string_view text) {
  const auto [handle, digits] = cut(text, '@');
  CheckpointName name{std::string(handle), parse_integer<int64_t>(digits)};
  if (handle.size() == text.size() || name.number > 0) return name;
  return refuse("usage",
                fmt::format("{} does not end in a checkpoint's number", shortened(text, 100)),
                fmt::format("`mayfly checkpoints {}` lists them.", shortened(handle, 100)));
}

Result<Checkpoint> settle(store::Store& store, StoredWork& work, const Spec& spec) {
  TaskRecord& record = work.record;
  TRY(FileHistory::discard_from(work.folder, record.checkpoint + 1));
  if (record.is_settled) return TRY(store.checkpoint(record.id, record.checkpoint)).value();
  Checkpoint last = describe_checkpoint(spec, record, CheckpointCause::stop,
                                        std::string(to_name(record.state())));
  TRY(os::sync_tree(work.folder));
  TRY(store.add_checkpoint(record, last));
  return redacted(last, store.redaction());
}

Result<> seal(const StoredWork& work) {
  if (FileHistory::has(work.folder, work.record.checkpoint)) return {};
  const int64_t number = work.record.checkpoint;
  TRY(TRY(FileHistory::open_to_save(work.folder, number)).save(number));
  return {};
}

Result<Checkpoint> find_checkpoint(store::Store& store, const TaskRecord& record, int64_t number) {
  const std::string hint = fmt::format("`mayfly checkpoints {}` lists them.", record.id);
  std::optional<Checkpoint> found = TRY(store.checkpoint(record.id, number));
  if (!found) {
    return refuse("checkpoint.not_found",
                  fmt::format("the task {} has no checkpoint {}", record.handle(), number), hint);
  }
  const Result<os::Dir> folder = store.tasks().open_dir(record.id);
  const bool is_in_place = record.is_settled && number == record.checkpoint;
  if (folder && (is_in_place || FileHistory::has(*folder, number))) return std::move(*found);
  return refuse(
      "checkpoint.not_found",
      fmt::format("the files of checkpoint {} of {} were not kept", number, record.handle()), hint);
}

Checkpoint adopt(TaskRecord& record, const Checkpoint& from, std::string detail) {
  forget_attempt(record);
  record.claims = from.claims;
  if (record.agent && from.agent) record.agent->session = from.agent->session;
  record.versions = from.versions;
  record.usage.disk = from.usage.disk;
  Checkpoint copy = from;
  copy.number = std::max(record.checkpoint, from.number) + 1;
  copy.time = os::unix_milliseconds();
  copy.cause = CheckpointCause::restore;
  copy.detail = std::move(detail);
  return copy;
}

Result<std::vector<Checkpoint>> list_checkpoints(const Host& host, store::Store& store,
                                                 const std::string& handle) {
  const TaskRecord record = TRY(store.find(handle));
  if (TRY(store.is_discarded(record.id))) return std::vector<Checkpoint>();
  if (is_held(record.state()) && !record.is_settled) TRY(settle_stored(host, store, record.id));
  return store.checkpoints(record.id);
}

Result<Checkpoint> checkpoint_now(const Host& host, store::Store& store,
                                  const std::string& handle) {
  const std::string id = TRY(store.find(handle)).id;
  // Waiting for the lock could mean waiting for the whole of a resume.
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    if (const std::optional<Response> taken = TRY(ask_supervisor(store, id, {"checkpoint"}))) {
      return parse_checkpoint(taken->json);
    }
    TRY(refuse_if_resuming(store, id));
    if (const std::optional<os::Dir> folder = TRY(store.try_claim(id))) {
      TRY(recover(host, store, id, *folder));
      break;
    }
  }
  return settle_stored(host, store, id);
}

}  // namespace mayfly::task
