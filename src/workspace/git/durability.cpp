#include "workspace/git/durability.h"

#include <endian.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <set>

#include "model/units.h"
#include "os/clock.h"
#include "os/path.h"
#include "os/tree.h"

namespace mayfly::workspace {
namespace {

// Linux writes a page back once it has been dirty for 30 s, unless it is tuned otherwise.
constexpr time_t seconds_until_written = 60;
constexpr size_t max_recent_objects = 1000;

// The paths are the user's, so links in them are followed.
Result<> sync_path(const std::string& path) {
  const os::Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return {};
  // Some network file systems answer EINVAL for a directory, having nothing to sync.
  if (!file || (::fsync(file.get()) < 0 && errno != EINVAL)) return fail_errno("sync", path);
  return {};
}

std::string loose_path(const Oid& name) {
  return name.substr(0, 2) + "/" + name.substr(2);
}

Strings recent_entries(const os::Dir& folder) {
  Strings names = folder.list().value_or(Strings());
  std::erase_if(names, [&, since = ::time(nullptr) - seconds_until_written](const auto& name) {
    const auto found = folder.status(name).value_or(std::nullopt);
    return !found || found->st_mtime < since;
  });
  return names;
}

}  // namespace

Result<std::vector<Oid>> objects_in_index(const os::Dir& folder, const std::string& index,
                                          os::HashKind hash) {
  // A signature, a version, 256 running totals and then the names; see gitformat-pack(5).
  constexpr size_t names_offset = size_t{4} * (2 + 256);
  const size_t name_size = hash == os::HashKind::sha1 ? 20 : 32;
  const std::string bytes = TRY(folder.read_file(index, gibibyte));
  uint32_t total = 0;
  if (bytes.size() >= names_offset) std::memcpy(&total, &bytes[names_offset - 4], sizeof total);
  const size_t end = names_offset + (be32toh(total) * name_size);
  if (bytes.size() < end)
    return fail(ErrorCode::git_failed, "git wrote a pack index that is too short");
  std::vector<Oid> names;
  for (size_t at = names_offset; at < end; at += name_size)
    names.push_back(os::to_hex(std::string_view(bytes).substr(at, name_size)));
  return names;
}

Result<> sync_loose_objects(const Repository& repository, const std::vector<Oid>& names) {
  std::set<std::string> folders;
  for (const Oid& name : names) {
    TRY(sync_path(os::join(repository.objects(), loose_path(name))));
    folders.insert(os::join(repository.objects(), name.substr(0, 2)));
  }
  for (const std::string& folder : folders) TRY(sync_path(folder));
  return names.empty() ? Result<>() : sync_path(repository.objects());
}

Result<> sync_pack_directory(const Repository& repository) {
  return sync_path(repository.objects() + "/pack");
}

Result<> sync_recent_objects(const Repository& repository) {
  const os::Dir objects = TRY(os::Dir::open(repository.objects()));
  std::vector<Oid> names;
  for (const std::string& prefix : recent_entries(objects)) {
    const Result<os::Dir> folder = objects.open_dir(prefix);
    if (prefix.size() != 2 || !folder) continue;
    for (const std::string& rest : recent_entries(*folder)) {
      if (names.size() == max_recent_objects) return sync_loose_objects(repository, names);
      names.push_back(prefix + rest);
      // Once all are on their way, they share one commit of the file system's journal.
      if (const Result<os::Fd> file = folder->open_file(rest))
        ::sync_file_range(file->get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    }
  }
  return sync_loose_objects(repository, names);
}

Result<> sync_branch(const Repository& repository, const std::string& branch) {
  for (std::string path = "refs/heads/" + branch; path != "refs";
       path = std::string(os::parent_of(path))) {
    TRY(sync_path(os::join(repository.git_dir, path)));
  }
  return sync_path(repository.git_dir + "/reftable");
}

bool remove_stale_lock(const Repository& repository, const std::string& branch) {
  const std::string lock = repository.git_dir + "/refs/heads/" + branch + ".lock";
  struct stat found{};
  return ::lstat(lock.c_str(), &found) == 0 && found.st_mtime * 1000 < os::boot_time() &&
         ::unlink(lock.c_str()) == 0;
}

Result<> adopt_pack(Objects& objects, const os::Dir& folder, const std::string& stem,
                    const std::vector<Oid>& names) {
  const os::Dir own = TRY(objects.own_folder(""));
  const os::Dir packs = TRY(own.make_dir("pack"));
  const std::string name = "pack-" + os::to_hex(os::random_bytes(8));
  // The index last, since git takes a pack to be there once that is.
  for (const char* suffix : {".pack", ".idx"}) {
    TRY(sync_path(folder.path(stem + suffix)));
    TRY(folder.rename(stem + suffix, packs, name + suffix));
  }
  TRY(sync_path(packs.path()));
  for (const Oid& packed : names) ::unlinkat(own.fd(), loose_path(packed).c_str(), 0);
  for (const std::string& entry : TRY(own.list())) {
    if (entry == "pack" || ::unlinkat(own.fd(), entry.c_str(), AT_REMOVEDIR) == 0) continue;
    if (const Result<os::Dir> rest = own.open_dir(entry)) TRY(os::sync_tree(*rest));
  }
  // The task's folder and the entry for it are new too.
  const std::string task(os::parent_of(objects.sources().back()));
  for (const std::string& path : {own.path(), task, std::string(os::parent_of(task))})
    TRY(sync_path(path));
  return {};
}

}  // namespace mayfly::workspace
