// One `kubectl exec` to a pod's relay.

#pragma once

#include "cluster/kubectl.h"
#include "cluster/line.h"
#include "cluster/protocol.h"

namespace mayfly::cluster {

class PodLink {
 public:
  static Result<PodLink> open(const Kubectl& kubectl, const std::string& pod);

  void send(const ToPod& message) { line_.send<ToPod>(message); }
  bool is_flushed() const { return line_.is_flushed(); }

  // Call hear() when one of these is ready, and every second.
  std::array<pollfd, 2> awaited() const { return line_.awaited(); }

  // After any error this link is of no more use. With "cluster.unreachable", another may be.
  Result<std::vector<FromPod>> hear();

 private:
  PodLink(const Kubectl& kubectl, os::Job job, Line line)
      : kubectl_(&kubectl), job_(std::move(job)), line_(std::move(line)) {}

  Failure explain_end();

  const Kubectl* kubectl_;
  os::Job job_;
  Line line_;
  bool is_greeted_ = false;
  os::Clock::time_point heard_ = os::Clock::now();
};

}  // namespace mayfly::cluster
