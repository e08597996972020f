// The workbenches that a server's client may address: the driven tasks made under its ceiling. The
// store alone says which those are, so a server that is started again finds them again.
//
// All of this blocks, and is for workers. No store stays open between the calls.

#pragma once

#include "mcp/worker.h"
#include "task/driving.h"

namespace mayfly::mcp {

inline constexpr int64_t default_max_workbenches = 8;

class Custody {
 public:
  struct Held {
    TaskRecord record;
    Spec spec;
  };

  // `ceiling` is driven and trusted. `most` of its workbenches may be live at once.
  static Result<Custody> open(task::Host host, task::Proposal ceiling, int64_t most);

  const task::Host& host() const { return host_; }
  const Spec& ceiling() const { return ceiling_.spec; }

  // Returns once it is ready.
  Result<Held> create(const Json& wishes, const Remarker& remark) const;

  // By its whole id. Any other task is as unknown as one that does not exist.
  Result<TaskRecord> find(store::Store& store, const std::string& id) const;
  Result<TaskRecord> find(const std::string& id) const;

  // For working in it. A rejected one is resumed, if it has a retry left.
  Result<task::Remote> enter(const std::string& id, const Remarker& remark) const;

  // Zero unless it is rejected, and enter() would resume it.
  Result<int64_t> retries_left(store::Store& store, const TaskRecord& record) const;

  // Waits until no other worker of this server has taken a turn at `subject`. The turn lasts until
  // end_turn(), or else as long as the worker.
  Result<> take_turn(std::string_view subject) const;
  void end_turn(std::string_view subject) const;

 private:
  Result<bool> holds(store::Store& store, const TaskRecord& record) const;
  Result<> require_room(store::Store& store) const;
  Result<> require_own_name(store::Store& store, const std::string& name) const;
  Result<> resume_if_rejected(const std::string& id, const Remarker& remark) const;

  task::Host host_;
  task::Proposal ceiling_;
  int64_t most_ = 0;
  os::Fd turns_;  // Each subject has a byte to lock.
};

}  // namespace mayfly::mcp
