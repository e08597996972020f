#include "pod/memory.h"

#include <unistd.h>

#include <fmt/core.h>

#include "cluster/parcel.h"
#include "os/path.h"
#include "os/tree.h"
#include "store/file_history.h"
#include "store/layout.h"
#include "task/held_task.h"
#include "task/recovery.h"

namespace mayfly::pod {
namespace {

constexpr const char* run_file = "run";

// A name for each, not a copy. The one that still grows, `steps`, only ever does that.
Result<> link_files(const os::Dir& from, const Strings& names, const os::Dir& to) {
  for (const std::string& path : TRY(cluster::list_parcel(from, names))) {
    TRY(to.make_dir(std::string(os::parent_of(path)), 0700));
    const bool is_linked = ::linkat(from.fd(), path.c_str(), to.fd(), path.c_str(), 0) == 0;
    if (!is_linked && errno != ENOENT) return fail_errno("link", from.path(path));
  }
  return {};
}

// The record may know of more than the files do. It keeps what was spent, and forgets the rest.
Result<> wind_back(store::Store& store, TaskRecord record, int64_t number) {
  const Checkpoint start{.agent = AgentRecord(), .versions = record.versions};
  task::adopt(record, TRY(store.checkpoint(record.id, number)).value_or(start), {});
  return store.save(record, {}, store::Durability::process_crash);
}

}  // namespace

Result<> write_memory(const Site& site, store::Store& store) {
  os::TemporaryDir fresh = TRY(os::TemporaryDir::create(site.parcel, "memory-"));
  // The database first, so that it knows of no checkpoint whose file is missing.
  TRY(store.database().run("VACUUM INTO ?", {fresh->path("mayfly.db")}));
  const std::string folder = os::join("tasks", site.posting.task);
  Strings names{store::UserKey::file};
  for (const std::string& name : TRY(TRY(store.home().open_dir(folder)).list())) {
    if (name == store::layout::checkpoints || name == store::layout::steps ||
        name.starts_with("order-")) {
      names.push_back(os::join(folder, name));
    }
  }
  TRY(link_files(store.home(), names, *fresh));
  TRY(fresh->write_file(run_file, std::to_string(site.posting.run)));
  TRY(os::remove_tree(site.parcel, cluster::parcel::memory));
  return fresh.rename_to(cluster::parcel::memory);
}

Result<int64_t> recall_memory(const Site& site) {
  const os::Dir memory = TRY(site.parcel.open_dir(cluster::parcel::memory));
  const os::Dir home = TRY(os::Dir::create(site.host.store, 0700));
  TRY(link_files(memory, {store::UserKey::file, "tasks"}, home));
  {
    const os::Fd from = TRY(memory.open_file("mayfly.db"));
    const os::Fd to = TRY(home.open_file("mayfly.db", O_WRONLY | O_CREAT, 0600));
    TRY(os::copy_all(from.get(), to.get(), "the task's database"));
  }
  store::Store store = TRY(task::open_store(site.host));
  TRY(store.database().script("PRAGMA journal_mode = WAL"));  // A copy is made without it.
  const TaskRecord record = TRY(store.find(site.posting.task));
  const os::Dir folder = TRY(store.claim(record.id));
  const int64_t latest = TRY(store::FileHistory::open(folder, record.checkpoint + 1)).latest();
  if (latest != 0) TRY(store::FileHistory::write_folders(folder, latest));
  if (!record.is_settled) TRY(wind_back(store, record, latest));
  return parse_integer<int64_t>(TRY(memory.read_file(run_file, 32))).value_or(0);
}

}  // namespace mayfly::pod
