#include "task/tidying.h"

#include "os/tree.h"
#include "store/layout.h"
#include "task/stored_work.h"
#include "workspace/base.h"
#include "workspace/result_cache.h"

namespace mayfly::task {
namespace {

Result<> discard_expired(store::Store& store, Tidied& tidied) {
  for (const std::string& id : TRY(store.expired_ids(os::unix_milliseconds()))) {
    const std::optional<os::Dir> lock = TRY(store.try_claim(id));
    if (!lock || !TRY(store.knows(id))) continue;
    TaskRecord record = TRY(store.find(id));
    record.notes.emplace_back(
        "Its retention has ended: its log, artifacts and held work are gone.");
    const Event event{"work.discarded"};
    TRY(store.save(record, {&event, 1}, store::Durability::power_loss));
    TRY(os::remove_tree(store.tasks(), id));
    TRY(store.mark_discarded(id));
    tidied.expired.push_back(id);
  }
  return {};
}

// Folders without a record: of a task that died as it was created, or of an unfinished `rm`.
Result<> remove_leftovers(store::Store& store, Tidied& tidied) {
  Strings names;
  {
    const os::Dir alone = TRY(store.tasks().open_dir(""));
    TRY(os::lock(alone.fd(), os::Lock::exclusive));
    names = TRY(alone.list());
  }
  for (const std::string& name : names) {
    if (TRY(store.knows(name))) continue;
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
