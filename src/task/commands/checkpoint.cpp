#include "task/commands/checkpoint.h"

#include <thread>

#include "model/record/json.h"
#include "task/commands/recovery.h"
#include "task/rpc/control_client.h"
#include "task/work/resume_lock.h"

namespace mayfly::task {
namespace {

Result<Checkpoint> settle_stored(const Host& host, store::Store& store, const std::string& id) {
  TRY(refuse_if_resuming(store, id));
  const std::unique_ptr<StoredWork> work = TRY(StoredWork::claim(host, store, id));
  TRY(require_held(store, work->record));
  return settle(store, *work, TRY(stored_spec(store, id)));
}

}  // namespace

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
    if (const std::optional<Response> taken =
            TRY(ask_supervisor(store, id, control_request::TakeCheckpoint()))) {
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
