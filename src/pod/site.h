// What the processes of a task's pod share, in its working volume:
//
//   parcel/        see cluster/protocol.h
//   store/         the store of the pod's own supervisor
//   repository/    one with the base's history, and no files checked out
//
// and an empty file for each Mark.

#pragma once

#include "cluster/protocol.h"
#include "os/dir.h"
#include "task/host.h"

namespace mayfly::pod {

enum class Mark {
  ready,     // What the claim had is in the parcel.
  started,   // The task is live in the store, and its supervisor listens.
  halted,    // By some client of the namespace.
  released,  // Its client has the parcel.
};
constexpr auto names_of(Mark) {
  return name_list("ready", "started", "halted", "released");
}

struct Site {
  cluster::Posting posting;
  task::Host host;
  os::Dir work;
  os::Dir parcel;

  static Result<Site> open(os::Environment environment);

  bool has(Mark mark) const { return work.contains(std::string(to_name(mark))); }
  Result<> set(Mark mark) const { return work.write_file(std::string(to_name(mark)), ""); }

  bool has_errand() const { return parcel.contains(cluster::parcel::errand); }
  bool is_over() const { return parcel.contains(cluster::parcel::outcome); }

  Result<cluster::Errand> errand() const;
};

// Makes a task's orders those given. A halt is never lifted.
Result<> set_orders(const Site& site, const os::Dir& task, const store::Orders& orders);

// The exit status for a process of the pod, whose error goes to its log.
int exit_status(const Result<>& done);

}  // namespace mayfly::pod
