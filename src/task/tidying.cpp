#include "task/tidying.h"

#include <algorithm>

#include "os/path.h"
#include "os/tree.h"
#include "store/layout.h"
#include "task/stored_work.h"
#include "task/undelivered.h"
#include "workspace/base.h"
#include "workspace/result_cache.h"

namespace mayfly::task {
namespace {

Result<> remove_expired_files(const os::Dir& tasks, const os::Dir& folder,
                              const TaskRecord& record) {
  const bool loses_content = has_expired(record, Kept::content);
  for (const std::string& name : TRY(folder.list())) {
    if (name.starts_with("order-")) continue;  // A freeze must outlast whatever could still leave.
    const bool goes = name == store::layout::out           ? has_expired(record, Kept::artifacts)
                      : name == store::layout::checkpoints ? loses_checkpoints(record)
                                                           : loses_content;
    if (goes) TRY(os::remove_tree(folder, name));
  }
  return TRY(folder.list()).empty() ? os::remove_tree(tasks, record.id) : Result<>();
}

Result<> discard_expired(store::Store& store, Tidied& tidied) {
  const int64_t now = os::unix_milliseconds();
  for (const std::string& id : TRY(store.expired_ids(now))) {
    const std::optional<os::Dir> folder = TRY(store.try_claim(id));
    if (!folder || !TRY(store.knows(id))) continue;
    TaskRecord record = TRY(store.find(id));
    const std::vector<Kept> removed = TRY(store.expire(record, now));
    TRY(remove_expired_files(store.tasks(), *folder, record));
    TRY(store.mark_tidied(record));
    if (!removed.empty()) tidied.expired.push_back(id);
    for (const Kept kind : removed) tidied.kinds[kind].push_back(id);
  }
  return tidied.expired.empty() ? Result<>() : store.erase_old_pages();
}

// One checkpoint that the agent or a person asked for keeps them all, and what they stand on.
Result<> drop_unasked_checkpoints(store::Store& store, const os::Dir& folder,
                                  const TaskRecord& record) {
  namespace layout = store::layout;
  if (record.checkpoint > 0) {
    const auto was_asked_for = [](const Checkpoint& one) {
      return one.cause == CheckpointCause::agent || one.cause == CheckpointCause::person;
    };
    if (std::ranges::any_of(TRY(store.checkpoints(record.id)), was_asked_for)) return {};
    TRY(store.forget_checkpoints(record.id));
  }
  for (const char* name : {layout::checkpoints, layout::pin, layout::setup_pin})
    (void)os::remove_tree(folder, name);
  return {};
}

// A scratch folder that outlasts its task is that of a command that could not finish tidying up.
Result<bool> finish_clearing(store::Store& store, const std::string& id) {
  if (!store.tasks().contains(os::join(id, store::layout::scratch))) return false;
  const std::optional<os::Dir> folder = TRY(store.try_claim(id));
  const Result<TaskRecord> record = store.find(id);
  if (!folder || !record || is_live(record->state())) return false;
  if (record->state() == State::accepted || record->state() == State::unchanged) {
    clear_away(store, *folder, *record);
  } else {
    (void)os::remove_tree(*folder, store::layout::scratch);
  }
  return !folder->contains(store::layout::scratch);
}

// A folder without a record is of a task that died as it was created, or of an unfinished `rm`.
Result<> remove_leftovers(store::Store& store, Tidied& tidied) {
  Strings names;
  {
    const os::Dir alone = TRY(store.tasks().open_dir(""));
    TRY(os::lock(alone.fd(), os::Lock::exclusive));
    names = TRY(alone.list());
  }
  for (const std::string& name : names) {
    if (TRY(store.knows(name))) {
      if (TRY(finish_clearing(store, name))) ++tidied.leftovers;
      continue;
    }
    const Result<std::optional<os::Dir>> lock = store.try_claim(name);
    if (!lock || !*lock || TRY(store.knows(name))) continue;
    TRY(os::remove_tree(store.tasks(), name));
    ++tidied.leftovers;
  }
  return {};
}

}  // namespace

Result<TaskRecord> remove(store::Store& store, const std::string& handle) {
  TaskRecord record = TRY(store.find(handle));
  if (is_live(record.state())) return still_live(record);
  const os::Dir lock = TRY(store.claim(record.id));
  TRY(store.forget(record.id));
  TRY(os::remove_tree(store.tasks(), record.id));
  return record;
}

void clear_away(store::Store& store, const os::Dir& folder, const TaskRecord& record) {
  namespace layout = store::layout;
  // These first: on a full disk they make the room that the store needs to forget anything.
  for (const std::string& name : disposable_folders(folder, record))
    (void)os::remove_tree(folder, name);
  // Last, so that it tells of a clearing that was cut short.
  if (drop_unasked_checkpoints(store, folder, record))
    (void)os::remove_tree(folder, layout::scratch);
}

Result<Tidied> collect_garbage(store::Store& store, Duration idle) {
  Tidied tidied;
  TRY(discard_expired(store, tidied));
  TRY(remove_leftovers(store, tidied));
  tidied.layers = TRY(TRY(workspace::BaseCache::open(store.home())).evict(store.tasks(), idle));
  for (const char* kind : store::layout::result_pins) {
    const auto cache = TRY(workspace::ResultCache::open(store.home(), kind));
    tidied.layers += TRY(cache.evict(store.tasks(), idle));
  }
  return tidied;
}

}  // namespace mayfly::task
