#include "store/artifacts.h"

#include "os/digest.h"
#include "os/path.h"
#include "os/tree.h"

namespace mayfly::store {
namespace {

constexpr int max_depth = 14;  // Keeps every path within PATH_MAX.

// Copied out, it would be one with the task's settings, which the user's git then obeys.
bool makes_a_repository(const os::Dir& dir, const std::string& name) {
  return to_lower(name) == ".git" ||
         (name == "HEAD" && (dir.contains("objects") || dir.contains("commondir")));
}

Result<> walk(const os::Dir& dir, const std::string& path, int depth, size_t& seen,
              Artifacts& found) {
  for (const std::string& name : TRY(dir.list())) {
    if (++seen > max_artifacts || depth > max_depth) {
      found.incomplete = true;
      break;
    }
    const std::optional<struct stat> status = TRY(dir.status(name));
    if (!status) continue;
    TRY(os::make_readable(dir, name, *status));
    const bool is_safe = !makes_a_repository(dir, name);
    if (S_ISDIR(status->st_mode) && is_safe) {
      const os::Dir below = TRY(dir.open_dir(name));
      TRY(walk(below, os::join(path, name), depth + 1, seen, found));
    } else if (S_ISREG(status->st_mode) && is_safe) {
      found.files.push_back({os::join(path, name), static_cast<uint64_t>(status->st_size)});
    } else {
      found.passed_over.push_back(os::join(path, name));
    }
  }
  return {};
}

// Read and write for the owner, and for whoever else could reach the file and read it.
Result<mode_t> mode_for_copy(const os::Dir& out, const std::string& path) {
  mode_t mode = 0666;
  for (std::string part = path; !part.empty(); part = std::string(os::parent_of(part))) {
    const std::optional<struct stat> found = TRY(out.status(part));
    const mode_t given = found ? found->st_mode : 0;
    if ((given & (S_ISDIR(given) ? S_IXGRP : S_IRGRP)) == 0) mode &= ~mode_t{S_IRWXG};
    if ((given & (S_ISDIR(given) ? S_IXOTH : S_IROTH)) == 0) mode &= ~mode_t{S_IRWXO};
  }
  return mode;
}

}  // namespace

Result<Artifacts> list_artifacts(const os::Dir& out) {
  Artifacts found;
  size_t seen = 0;
  TRY(walk(out, "", 0, seen, found));
  return found;
}

Result<> digest_artifacts(const os::Dir& out, std::vector<Artifact>& files) {
  uint64_t left = gibibyte;
  for (Artifact& file : files) {
    if (file.size > left) continue;
    left -= file.size;
    const os::Fd content = TRY(out.open_file(file.path));
    os::Hasher hasher(os::HashKind::sha256);
    TRY(os::read_pieces(content.get(), out.path(file.path), [&](std::string_view piece) {
      hasher.update(piece);
      return Result<>();
    }));
    file.sha256 = hasher.finish();
  }
  return {};
}

Result<> copy_artifacts(const os::Dir& out, const std::vector<Artifact>& files,
                        const os::Dir& destination) {
  for (const Artifact& file : files) {
    if (!destination.contains(file.path)) continue;
    return refuse(ErrorCode::artifacts_exists, destination.path(file.path) + " exists already",
                  "Name a new or empty folder.");
  }
  for (const Artifact& file : files) {
    const os::Fd from = TRY(out.open_file(file.path));
    TRY(destination.make_dir(std::string(os::parent_of(file.path))));
    const mode_t mode = TRY(mode_for_copy(out, file.path));
    const os::Fd to = TRY(destination.open_file(file.path, O_WRONLY | O_CREAT | O_EXCL, mode));
    TRY(os::copy_all(from.get(), to.get(), destination.path(file.path)));
  }
  return {};
}

}  // namespace mayfly::store
