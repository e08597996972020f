#include "store/removal.h"

#include <unistd.h>

#include "os/tree.h"
#include "store/replica.h"

namespace mayfly::store {
namespace {

constexpr std::string_view removal_prefix = "removing-";

std::string removal_file(const std::string& id) {
  return std::string(removal_prefix) + id;
}

}  // namespace

Result<> remove_task(Store& store, const std::string& id) {
  const bool was_behind = is_database_behind(store);
  // With no inode left there is no mark, and removing is how the user makes room.
  if (store.home().write_file(removal_file(id), "", 0600)) ::fsync(store.home().fd());
  // The files first: on a full disk they make the room that the database needs to forget anything.
  const os::Dir folder = TRY(store.tasks().open_dir(id));
  for (const std::string& name : TRY(folder.list())) TRY(os::remove_tree(folder, name));
  TRY(store.forget(id));
  TRY(os::remove_tree(store.tasks(), id));
  TRY(checked(::fsync(store.tasks().fd()), "sync", store.tasks().path()));
  // It may have been the task that was written last, whose absence would look like a loss.
  if (!was_behind && is_database_behind(store)) (void)mark_database_current(store);
  return os::remove_tree(store.home(), removal_file(id));
}

bool is_being_removed(const Store& store, const std::string& id) {
  return store.home().contains(removal_file(id));
}

Result<> finish_removals(Store& store) {
  Result<> outcome;
  for (const std::string& name : TRY(store.home().list())) {
    if (!name.starts_with(removal_prefix)) continue;
    const std::string id = name.substr(removal_prefix.size());
    if (!is_task_id(id)) continue;
    const std::optional<os::Dir> lock = TRY(store.try_claim(id));
    if (!lock) continue;
    if (Result<> removed = remove_task(store, id); outcome) outcome = std::move(removed);
  }
  return outcome;
}

}  // namespace mayfly::store
