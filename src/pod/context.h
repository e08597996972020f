// What the processes of a task's pod share, in its working volume:
//
//   parcel/        the transfer directory; see cluster/protocol.h
//   store/         the store of the pod's own supervisor
//   repository/    one with the base's history, and no files checked out
//
// and an empty file for each Marker.

#pragma once

#include "cluster/protocol.h"
#include "os/dir.h"
#include "task/admission/host.h"

namespace mayfly::pod {

enum class Marker {
  ready,     // The volume backup has been restored.
  started,   // The task is live in the store, and its supervisor listens.
  halted,    // By some client of the namespace.
  released,  // The client has collected the result.
};
constexpr auto names_of(Marker) {
  return name_list("ready", "started", "halted", "released");
}

struct PodContext {
  cluster::PodConfig pod_config;
  task::Host host;
  os::Dir work;
  os::Dir transfer_dir;

  static Result<PodContext> open(os::Environment environment);

  bool has(Marker marker) const { return work.contains(std::string(to_name(marker))); }
  Result<> set(Marker marker) const { return work.write_file(std::string(to_name(marker)), ""); }

  bool has_job_spec() const { return transfer_dir.contains(cluster::transfer::job_spec); }
  bool is_over() const { return transfer_dir.contains(cluster::transfer::outcome); }

  Result<cluster::JobSpec> job_spec() const;
};

// Makes a task's orders those given. A halt is never lifted.
Result<> set_orders(const PodContext& context, const os::Dir& task, const store::Orders& orders);

// The exit status for a process of the pod, whose error goes to its log.
int exit_status(const Result<>& done);

}  // namespace mayfly::pod
