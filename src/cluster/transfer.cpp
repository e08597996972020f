#include "cluster/transfer.h"

#include <algorithm>

#include "os/path.h"

namespace mayfly::cluster {
namespace {

constexpr size_t piece_size = 256 * kibibyte;
constexpr uint64_t cost_of_a_name = 4 * kibibyte;
constexpr size_t max_transfer_depth = 128;
constexpr mode_t other_readers = S_IRGRP | S_IROTH;

Result<> add_transfer_files(const os::Dir& folder, const std::string& path, Strings& paths) {
  const std::optional<struct stat> found = TRY(folder.status(path));
  if (found && S_ISREG(found->st_mode)) paths.push_back(path);
  if (!found || !S_ISDIR(found->st_mode)) return {};
  for (const std::string& name : TRY(TRY(folder.open_dir(path)).list())) {
    TRY(add_transfer_files(folder, os::join(path, name), paths));
  }
  return {};
}

}  // namespace

Result<Strings> list_transfer_files(const os::Dir& folder, const Strings& names) {
  Strings paths;
  for (const std::string& name : names) TRY(add_transfer_files(folder, name, paths));
  return paths;
}

Result<Packer> Packer::open(const os::Dir& folder, const Strings& names) {
  Packer packer;
  packer.folder_ = TRY(folder.open_dir(""));
  packer.paths_ = TRY(list_transfer_files(folder, names));
  return packer;
}

Result<std::optional<FileChunk>> Packer::next() {
  if (next_path_ == paths_.size()) return std::optional<FileChunk>();
  FileChunk chunk{paths_[next_path_], std::string(piece_size, '\0')};
  if (!file_) file_ = TRY(folder_.open_file(chunk.path));
  struct stat found{};
  TRY(checked(::fstat(file_.get(), &found), "inspect", chunk.path));
  chunk.readers = found.st_mode & other_readers;
  chunk.bytes.resize(TRY(os::read_some(file_.get(), chunk.bytes, chunk.path)).value_or(0));
  if (chunk.bytes.empty()) {
    file_.reset();
    ++next_path_;
  }
  return std::optional(std::move(chunk));
}

Result<> Unpacker::add(const FileChunk& chunk) {
  const bool is_new = !file_ || chunk.path != path_;
  const size_t depth = split(chunk.path, '/').size();
  const uint64_t cost = chunk.bytes.size() + (is_new ? depth * cost_of_a_name : 0);
  if (cost > room_) {
    return fail(ErrorCode::cluster_too_large,
                "the pod sends more than the task's budget.disk allows for");
  }
  room_ -= cost;
  if (is_new) {
    if (depth > max_transfer_depth || chunk.path.find('\0') != std::string::npos ||
        os::absolute(chunk.path, "/") != "/" + chunk.path) {
      return fail(ErrorCode::cluster_protocol,
                  "the pod sends a file called " + printable(shortened(chunk.path, 100)));
    }
    TRY(folder_.make_dir(std::string(os::parent_of(chunk.path)), 0700));
    file_ = TRY(folder_.open_file(chunk.path, O_WRONLY | O_CREAT | O_EXCL,
                                  0600 | (chunk.readers & other_readers)));
    path_ = chunk.path;
  }
  return os::write_all(file_.get(), chunk.bytes, "what the pod sends");
}

}  // namespace mayfly::cluster
