#include "workspace/source_times.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "os/interrupts.h"
#include "os/wire.h"
#include "workspace/checkout_status.h"
#include "workspace/git/commits.h"
#include "workspace/git/trees.h"

namespace mayfly::workspace {
namespace {

constexpr int64_t nanoseconds_in_a_second = 1'000'000'000;

Result<os::Fd> open_in_base(const Base& base, const std::string& path) {
  for (const std::string& layer : base.layers) {
    const os::Dir root = TRY(os::Dir::open(layer));
    if (root.contains(path)) return root.open_file(path);
  }
  return fail(ErrorCode::store_damaged, "the base lacks " + path, "Run `mayfly gc --cache`.");
}

Result<bool> is_same_in_checkout(const Base& base, const os::Dir& checkout,
                                 const std::string& path) {
  const Result<os::Fd> theirs = checkout.open_file(path);
  if (!theirs) return false;
  const os::Fd ours = TRY(open_in_base(base, path));
  std::array<char, 32768> one{};
  std::array<char, 32768> other{};
  for (;;) {
    const size_t size = TRY(os::read_some(ours.get(), one, path)).value_or(0);
    const size_t other_size = TRY(os::read_some(theirs->get(), other, path)).value_or(0);
    if (std::string_view(one.data(), size) != std::string_view(other.data(), other_size))
      return false;
    if (size == 0) return true;
  }
}

// Outside submodules, only these files can differ between the checkout and the base.
Result<std::set<std::string>> possibly_different(const Repository& repository, const Base& base,
                                                 Objects& objects) {
  const Strings uncommitted = TRY(uncommitted_paths(repository));
  std::set<std::string> paths(uncommitted.begin(), uncommitted.end());
  const Oid head =
      repository.head.empty() ? Oid() : TRY(read_commit(objects, repository.head)).tree;
  for (const Difference& change : TRY(compare(objects, head, base.tree))) paths.insert(change.path);
  return paths;
}

// A second later where the clock allows it, for tools that go by whole seconds.
int64_t time_after(const OutputTimes& outputs) {
  return std::clamp(os::unix_milliseconds() * 1'000'000, outputs.newest + 1,
                    outputs.newest + nanoseconds_in_a_second);
}

Result<> copy_from_base(const Base& base, const Difference& file, const os::Dir& layer) {
  const os::Fd from = TRY(open_in_base(base, file.path));
  TRY(layer.make_dir(std::string(os::parent_of(file.path))));
  const mode_t mode = file.after && file.after->mode == Mode::executable ? 0755 : 0644;
  const os::Fd to = TRY(layer.open_file(file.path, O_WRONLY | O_CREAT | O_EXCL, mode));
  return os::clone_file(from.get(), to.get(), file.path);
}

Result<> copy_index(const Base& base, const os::Dir& layer) {
  const std::string index = base.own_layer() + "/.git/index";
  const os::Dir git_dir = TRY(layer.make_dir(".git"));
  TRY(checked(::linkat(AT_FDCWD, index.c_str(), git_dir.fd(), "index", 0), "link", index));
  return {};
}

}  // namespace

Result<> add_output_times(const os::Dir& checkout, const std::string& path, OutputTimes& times) {
  const std::optional<struct stat> found = checkout.status(path).value_or(std::nullopt);
  // One that is older than the base looks out of date as it is.
  if (found && S_ISREG(found->st_mode) && found->st_mtime >= base_time.tv_sec) {
    times.oldest = std::min(times.oldest, os::nanoseconds(found->st_mtim));
    times.newest = std::max(times.newest, os::nanoseconds(found->st_mtim));
  }
  if (!found || !S_ISDIR(found->st_mode)) return {};
  TRY(os::check_for_interrupts());
  const Result<os::Dir> folder = checkout.open_dir(path);
  for (const std::string& name : folder ? TRY(folder->list()) : Strings())
    TRY(add_output_times(*folder, name, times));
  return {};
}

Result<std::string> add_newer_sources(const Repository& repository, const Base& base,
                                      Objects& objects, const OutputTimes& outputs,
                                      const os::Dir& layer) {
  const os::Dir checkout = TRY(os::Dir::open(repository.root));
  const std::set<std::string> suspects = TRY(possibly_different(repository, base, objects));
  FileTimes times;
  os::WireWriter chosen;
  for (const Difference& file : TRY(compare(objects, {}, base.visible_tree))) {
    TRY(os::check_for_interrupts());
    if (!file.after || !file.after->is_blob() || file.after->mode == Mode::link) continue;
    const std::optional<struct stat> found = checkout.status(file.path).value_or(std::nullopt);
    const auto holds_it = [&](const std::string& path) { return os::is_within(file.path, path); };
    const bool may_differ =
        suspects.contains(file.path) || std::ranges::any_of(base.submodules, holds_it);
    const bool differs = !found || !S_ISREG(found->st_mode) ||
                         (may_differ && !TRY(is_same_in_checkout(base, checkout, file.path)));
    const int64_t time = differs ? time_after(outputs) : os::nanoseconds(found->st_mtim);
    if (time <= outputs.oldest) continue;
    TRY(copy_from_base(base, file, layer));
    times[file.path] = {time / nanoseconds_in_a_second, time % nanoseconds_in_a_second};
    chosen(file.path, differs ? 0 : time);
  }
  if (!times.empty()) TRY(copy_index(base, layer));
  TRY(set_times(layer, times, repository.hash));
  return os::sha256(chosen.take());
}

}  // namespace mayfly::workspace
