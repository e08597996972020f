#include "workspace/layer_times.h"

#include <endian.h>

#include <array>
#include <functional>

#include "model/units.h"
#include "os/interrupts.h"
#include "os/path.h"
#include "os/tree.h"
#include "os/wire.h"
#include "workspace/whiteout.h"

namespace mayfly::workspace {
namespace {

// As in gitformat-index(5). Git writes version 2 unless it is configured not to.
constexpr std::string_view index_signature{"DIRC\0\0\0\2", 8};
constexpr size_t index_header_size = 12;
constexpr size_t entry_mtime_offset = 8;
constexpr size_t entry_status_size = 40;
constexpr size_t entry_flags_size = 2;

std::string index_time(const timespec& time) {
  return os::encode(htobe32(static_cast<uint32_t>(time.tv_sec))) +
         os::encode(htobe32(static_cast<uint32_t>(time.tv_nsec)));
}

// `git update-index --refresh` would do this too, but by hashing every file again.
Result<> set_index_times(const os::Dir& git_dir, const FileTimes& times, os::HashKind hash) {
  const size_t hash_size = hash == os::HashKind::sha1 ? 20 : 32;
  std::string index = TRY(git_dir.read_file("index", 4 * gibibyte));
  const auto unknown = [&] {
    return fail(ErrorCode::system, "cannot read " + git_dir.path("index"));
  };
  if (!index.starts_with(index_signature) || index.size() < index_header_size + hash_size)
    return unknown();
  index.resize(index.size() - hash_size);
  const uint32_t count = be32toh(os::decode<uint32_t>(index.substr(8, 4)).value_or(0));
  size_t at = index_header_size;
  for (uint32_t entry = 0; entry < count; ++entry) {
    const size_t name = at + entry_status_size + hash_size + entry_flags_size;
    const size_t end = index.find('\0', name);
    if (end == std::string::npos) return unknown();
    const auto time = times.find(std::string_view(index).substr(name, end - name));
    if (time != times.end()) index.replace(at + entry_mtime_offset, 8, index_time(time->second));
    at += (end - at + 8) / 8 * 8;  // Padded with one to eight NULs.
  }
  os::Hasher checksum(hash);
  checksum.update(index);
  TRY(os::remove_tree(git_dir, "index"));  // Another layer may share the file.
  return git_dir.write_file("index", index + os::from_hex(checksum.finish()).value_or(""));
}

Result<> set_time(const os::Dir& parent, const std::string& name, const timespec& time) {
  const std::array<timespec, 2> both{time, time};
  TRY(checked(::utimensat(parent.fd(), name.c_str(), both.data(), AT_SYMLINK_NOFOLLOW), "date",
              parent.path(name)));
  return {};
}

using LayerVisitor =
    std::function<Result<>(const os::Dir& parent, const std::string& path, bool is_directory)>;

// Passes over .git and whiteouts.
Result<> walk_layer(const os::Dir& folder, const std::string& path, const LayerVisitor& visit) {
  TRY(os::check_for_interrupts());
  for (const std::string& name : TRY(folder.list())) {
    const std::optional<struct stat> found = TRY(folder.status(name));
    if (name == ".git" || !found || is_whiteout(*found)) continue;
    const bool is_directory = S_ISDIR(found->st_mode);
    if (is_directory) TRY(walk_layer(TRY(folder.open_dir(name)), os::join(path, name), visit));
    TRY(visit(folder, os::join(path, name), is_directory));
  }
  return {};
}

}  // namespace

Result<> set_times(const os::Dir& layer, const FileTimes& times, os::HashKind hash) {
  for (const auto& [path, time] : times) {
    TRY(set_time(TRY(layer.open_dir(std::string(os::parent_of(path)))),
                 std::string(os::name_of(path)), time));
  }
  if (times.empty() || !layer.contains(".git/index")) return {};
  return set_index_times(TRY(layer.open_dir(".git")), times, hash);
}

Result<Strings> files_of_layer(const os::Dir& layer) {
  Strings paths;
  TRY(walk_layer(layer, "",
                 [&](const os::Dir& /*parent*/, const std::string& path, bool is_directory) {
                   if (!is_directory) paths.push_back(path);
                   return Result<>();
                 }));
  return paths;
}

Result<> set_base_times(const os::Dir& layer, os::HashKind hash) {
  FileTimes dated;
  TRY(walk_layer(layer, "", [&](const os::Dir& parent, const std::string& path, bool is_directory) {
    if (!is_directory) dated.emplace(path, base_time);
    return set_time(parent, std::string(os::name_of(path)), base_time);
  }));
  return dated.empty() ? Result<>() : set_index_times(TRY(layer.open_dir(".git")), dated, hash);
}

}  // namespace mayfly::workspace
