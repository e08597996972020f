#include "cluster/parcel.h"

#include <algorithm>

#include "os/path.h"

namespace mayfly::cluster {
namespace {

constexpr size_t piece_size = 256 * kibibyte;
constexpr uint64_t cost_of_a_name = 4 * kibibyte;
constexpr size_t max_parcel_depth = 128;
constexpr mode_t other_readers = S_IRGRP | S_IROTH;

Result<> add_parcel_files(const os::Dir& folder, const std::string& path, Strings& paths) {
  const std::optional<struct stat> found = TRY(folder.status(path));
  if (found && S_ISREG(found->st_mode)) paths.push_back(path);
  if (!found || !S_ISDIR(found->st_mode)) return {};
  for (const std::string& name : TRY(TRY(folder.open_dir(path)).list())) {
    TRY(add_parcel_files(folder, os::join(path, name), paths));
  }
  return {};
}

}  // namespace

Result<Strings> list_parcel(const os::Dir& folder, const Strings& names) {
  Strings paths;
  for (const std::string& name : names) TRY(add_parcel_files(folder, name, paths));
  return paths;
}

Result<Packer> Packer::open(const os::Dir& folder, const Strings& names) {
  Packer packer;
  packer.folder_ = TRY(folder.open_dir(""));
  packer.paths_ = TRY(list_parcel(folder, names));
  return packer;
}

Result<std::optional<Piece>> Packer::next() {
  if (next_path_ == paths_.size()) return std::optional<Piece>();
  Piece piece{paths_[next_path_], std::string(piece_size, '\0')};
  if (!file_) file_ = TRY(folder_.open_file(piece.path));
  struct stat found{};
  TRY(checked(::fstat(file_.get(), &found), "inspect", piece.path));
  piece.readers = found.st_mode & other_readers;
  piece.bytes.resize(TRY(os::read_some(file_.get(), piece.bytes, piece.path)).value_or(0));
  if (piece.bytes.empty()) {
    file_.reset();
    ++next_path_;
  }
  return std::optional(std::move(piece));
}

Result<> Unpacker::add(const Piece& piece) {
  const bool is_new = !file_ || piece.path != path_;
  const size_t depth = split(piece.path, '/').size();
  const uint64_t cost = piece.bytes.size() + (is_new ? depth * cost_of_a_name : 0);
  if (cost > room_) {
    return fail("cluster.too_large", "the pod sends more than the task's budget.disk allows for");
  }
  room_ -= cost;
  if (is_new) {
    if (depth > max_parcel_depth || piece.path.find('\0') != std::string::npos ||
        os::absolute(piece.path, "/") != "/" + piece.path) {
      return fail("cluster.protocol",
                  "the pod sends a file called " + printable(shortened(piece.path, 100)));
    }
    TRY(folder_.make_dir(std::string(os::parent_of(piece.path)), 0700));
    file_ = TRY(folder_.open_file(piece.path, O_WRONLY | O_CREAT | O_EXCL,
                                  0600 | (piece.readers & other_readers)));
    path_ = piece.path;
  }
  return os::write_all(file_.get(), piece.bytes, "what the pod sends");
}

}  // namespace mayfly::cluster
