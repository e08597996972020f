#include "pod/claim.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include <fmt/core.h>

#include "cluster/parcel.h"
#include "os/digest.h"
#include "os/path.h"
#include "os/tree.h"
#include "os/wire.h"

namespace mayfly::pod {
namespace {

namespace parcel = cluster::parcel;

constexpr const char* owner_file = "owner";

// Each after all that it refers to.
Result<Strings> paths_in_order(const os::Dir& folder) {
  Strings paths = TRY(cluster::list_parcel(
      folder, {parcel::base, parcel::errand, parcel::result, parcel::memory, parcel::outcome}));
  std::ranges::stable_partition(paths, [](const std::string& path) {
    return path != "memory/mayfly.db" && path != parcel::outcome;
  });
  return paths;
}

Result<std::string> likeness_of(const os::Dir& folder, const std::string& path) {
  const struct stat found = TRY(folder.status(path)).value_or((struct stat){});
  return fmt::format("{} {} {}", found.st_ino, found.st_size, os::nanoseconds(found.st_mtim));
}

Result<> copy_whole(const os::Fd& source, const os::Dir& to, const std::string& path,
                    const std::string& temporary) {
  const os::Dir parent = TRY(to.make_dir(std::string(os::parent_of(path)), 0700));
  const os::Fd copy = TRY(to.open_file(temporary, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  TRY(os::copy_all(source.get(), copy.get(), to.path(path)));
  TRY(checked(::fsync(copy.get()), "sync", to.path(path)));
  TRY(to.rename(temporary, parent, std::string(os::name_of(path))));
  TRY(checked(::fsync(parent.fd()), "sync", parent.path()));
  return {};
}

}  // namespace

Result<std::optional<Claim>> Claim::take_over(const Site& site) {
  Result<os::Dir> folder = os::Dir::open(cluster::mounts::claim);
  if (!folder && folder.error().system_error == ENOENT) return std::optional<Claim>();
  Claim claim;
  claim.folder_ = TRY(std::move(folder));
  claim.owner_ = os::to_hex(os::random_bytes(8));
  const auto deadline = os::Clock::now() + cluster::time_to_leave + std::chrono::seconds(5);
  while (claim.folder_.contains(owner_file) && os::Clock::now() < deadline &&
         !os::try_lock(claim.folder_.fd(), os::Lock::exclusive).value_or(false)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  (void)os::try_lock(claim.folder_.fd(), os::Lock::exclusive);
  // The release that should have emptied it may not have arrived.
  const auto outcome = os::decode<cluster::Outcome>(
      claim.folder_.read_file(parcel::outcome, cluster::max_message_size).value_or(""));
  if (outcome && outcome->run <= site.posting.collected) TRY(erase());
  TRY(claim.folder_.replace_file(owner_file, claim.owner_));

  for (const std::string& path : TRY(paths_in_order(claim.folder_))) {
    const os::Fd source = TRY(claim.folder_.open_file(path));
    TRY(copy_whole(source, site.parcel, path, "unfinished"));
    claim.saved_[path] = TRY(likeness_of(site.parcel, path));
  }
  if (!site.parcel.contains("memory/mayfly.db")) TRY(os::remove_tree(site.parcel, parcel::memory));
  // That of an earlier Job has the earlier budgets.
  if (site.has_errand() && TRY(site.errand()).run != site.posting.run) {
    TRY(os::remove_tree(site.parcel, parcel::errand));
  }
  return std::optional(std::move(claim));
}

bool Claim::is_ours() const {
  return folder_.read_file(owner_file, 64).value_or(owner_) == owner_;
}

Result<> Claim::save(const os::Dir& parcel, const std::string& outcome) {
  std::map<std::string, std::string> gone = saved_;
  for (const std::string& path : TRY(paths_in_order(parcel))) {
    gone.erase(path);
    const std::string likeness = TRY(likeness_of(parcel, path));
    if (saved_[path] == likeness) continue;
    if (!is_ours()) return fail("cluster.replaced", "another pod has taken the task over");
    const os::Fd source = TRY(parcel.open_file(path));
    TRY(copy_whole(source, folder_, path, "unfinished-" + owner_));
    saved_[path] = likeness;
  }
  if (!outcome.empty()) {
    const os::Fd source = TRY(parcel.open_file(outcome));
    TRY(copy_whole(source, folder_, cluster::parcel::outcome, "unfinished-" + owner_));
  }
  for (const auto& [path, likeness] : gone) {
    ::unlinkat(folder_.fd(), path.c_str(), 0);
    saved_.erase(path);
  }
  return {};
}

Result<> Claim::erase() {
  const Result<os::Dir> folder = os::Dir::open(cluster::mounts::claim);
  for (const std::string& name : folder ? TRY(folder->list()) : Strings()) {
    TRY(os::remove_tree(*folder, name));
  }
  return {};
}

}  // namespace mayfly::pod
