#include "task/runner/disk_watch.h"

#include <sys/statvfs.h>

#include <algorithm>

#include "model/units.h"
#include "os/path.h"
#include "store/layout.h"

namespace mayfly::task {
namespace {

// With more free space than this, the floor is noticed long before the disk is full.
constexpr uint64_t ample_space = 4 * gibibyte;
constexpr uint64_t max_reserve = 8 * mebibyte;

// About a millisecond's work.
constexpr uint64_t quick_walk_entries = 500;

uint64_t less(uint64_t amount, uint64_t taken) {
  return amount - std::min(amount, taken);
}

}  // namespace

uint64_t free_space_floor(uint64_t size) {
  return std::min(size / 20, 512 * mebibyte);
}

DiskWatch::DiskWatch(const os::Dir& folder, uint64_t known, bool is_baseline)
    : folder_(folder), is_baseline_(is_baseline), use_{known} {
  look_at_host();
  if (free_ >= ample_space || is_host_full()) return;
  const uint64_t size = std::min({floor_, max_reserve, free_ / 2});
  reserve_ = os::Fd(::openat(folder.fd(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (::fallocate(reserve_.get(), 0, 0, static_cast<off_t>(size)) == 0) {
    reserved_ = size;
  } else {
    reserve_.reset();
  }
}

// The baseline has the budget to itself.
Strings DiskWatch::written_trees() const {
  namespace layout = store::layout;
  Strings names{layout::mirrors};
  if (!is_baseline_)
    names.insert(names.end(), layout::checkpointed.begin(), layout::checkpointed.end());
  const Result<os::Dir> scratch = folder_.open_dir(layout::scratch);
  for (const std::string& name : scratch ? scratch->list().value_or(Strings()) : Strings()) {
    if ((name == layout::baseline_scratch) == is_baseline_)
      names.push_back(os::join(layout::scratch, name));
  }
  return names;
}

sandbox::DiskUsage DiskWatch::without_given(sandbox::DiskUsage use) const {
  use.bytes = less(use.bytes, given_);
  return use;
}

void DiskWatch::look_at_host() {
  struct statvfs host{};
  if (::fstatvfs(folder_.fd(), &host) < 0) return;
  // The reserve is free space to Mayfly, but not when nothing else is left.
  const uint64_t left = host.f_bavail * host.f_frsize;
  const bool is_out = left < reserved_ / 2 || (host.f_files > 0 && host.f_favail < 64);
  const uint64_t free = is_out ? 0 : left + reserved_;
  gone_ += less(free_, free);
  free_ = free;
  floor_ = free_space_floor(host.f_blocks * host.f_frsize);
}

void DiskWatch::start_survey(const os::Dir& proc, dev_t scratch_device) {
  surveyed_ = os::Clock::now();
  gone_before_survey_ = gone_;
  auto started = sandbox::DiskUsageScan::start(folder_, written_trees(), proc, scratch_device);
  if (started) {
    survey_ = std::move(*started);
  } else {
    use_ = without_given(sandbox::measure_trees(folder_, written_trees(), UINT64_MAX));
    is_fresh_ = true;
    gone_ = 0;
    survey_time_ = os::Clock::now() - surveyed_;
  }
}

void DiskWatch::collect_survey(os::Deadline deadline) {
  std::optional<sandbox::DiskUsage> found = survey_ ? survey_->result(deadline) : std::nullopt;
  if (!found) return;
  survey_.reset();
  found = without_given(*found);
  survey_time_ = os::Clock::now() - surveyed_;
  if (!found->is_whole) found->bytes = std::max(found->bytes, use_.bytes + gone_before_survey_);
  use_ = *found;
  is_fresh_ = true;
  gone_ -= gone_before_survey_;
}

void DiskWatch::look(uint64_t room, Duration cpu, const os::Dir& proc, dev_t scratch_device) {
  is_fresh_ = false;
  look_at_host();
  collect_survey(os::Clock::now());
  if (survey_ || is_fresh_) return;
  const auto since = os::Clock::now() - surveyed_;
  const bool is_urgent = use_.bytes + gone_ >= room && since >= 2 * survey_time_;
  const bool is_due = cpu - cpu_at_survey_ >= Duration(10) && since >= std::chrono::seconds(1) &&
                      since >= 50 * survey_time_;
  if (!is_urgent && !is_due) return;
  cpu_at_survey_ = cpu;
  start_survey(proc, scratch_device);
  collect_survey(os::Clock::now() + Duration(5));
}

void DiskWatch::look_finally(uint64_t room) {
  survey_.reset();
  look_at_host();
  reserve_.reset();
  if (use_.bytes + gone_ >= room) {
    start_survey({}, 0);
    collect_survey({});
    return;
  }
  const sandbox::DiskUsage found =
      without_given(sandbox::measure_trees(folder_, written_trees(), quick_walk_entries));
  // A large tree is not walked for the record's sake alone.
  is_fresh_ = true;
  use_.bytes = found.is_whole ? found.bytes : std::max(found.bytes, use_.bytes);
}

uint64_t DiskWatch::headroom(uint64_t room) const {
  return std::min(less(room, use_.bytes + gone_), less(free_, floor_));
}

}  // namespace mayfly::task
