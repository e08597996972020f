// Keeps up with what a task has on disk, and with what the host has left.
//
// Walking the task's trees is dear, and asking the file system for its free space is not. All that
// has gone from there since the last walk may be the task's, and only when that would bring the
// task to its limit is the next walk urgent.

#pragma once

#include "sandbox/disk_usage.h"

namespace mayfly::task {

// The free space at which a task is stopped, on a file system of this size.
uint64_t free_space_floor(uint64_t size);

class DiskWatch {
 public:
  // `known` is what the folder held when it was last measured.
  DiskWatch(const os::Dir& folder, uint64_t known, bool is_baseline = false);

  // `room` is what the task may have on disk; `cpu` its processor time so far.
  void look(uint64_t room, Duration cpu, const os::Dir& proc, dev_t scratch_device);

  // When the program has ended.
  void look_finally(uint64_t room);

  uint64_t bytes() const { return use_.bytes; }
  uint64_t memory_files() const { return use_.memory_files; }
  bool is_fresh() const { return is_fresh_; }  // Whether the last look brought a new figure.
  bool is_measuring() const { return survey_.has_value(); }

  // How much may be written before something has to be done.
  uint64_t headroom(uint64_t room) const;

  bool is_host_full() const { return free_ < floor_; }
  uint64_t floor() const { return floor_; }

  void discount(uint64_t bytes) { given_ = bytes; }

 private:
  Strings written_trees() const;
  sandbox::DiskUsage without_given(sandbox::DiskUsage use) const;
  void look_at_host();
  void start_survey(const os::Dir& proc, dev_t scratch_device);
  void collect_survey(os::Deadline deadline);

  const os::Dir& folder_;
  bool is_baseline_;
  uint64_t given_ = 0;
  sandbox::DiskUsage use_;
  bool is_fresh_ = false;
  uint64_t free_ = 0;
  uint64_t floor_ = 0;
  uint64_t gone_ = 0;  // From the host's free space, since the start of the last finished walk.

  // Room that is given back when the program has ended, in which to record that the disk is full.
  os::Fd reserve_;
  uint64_t reserved_ = 0;

  std::optional<sandbox::DiskUsageScan> survey_;
  uint64_t gone_before_survey_ = 0;
  Duration cpu_at_survey_{};
  os::Clock::time_point surveyed_ = os::Clock::now();
  os::Clock::duration survey_time_{};
};

}  // namespace mayfly::task
