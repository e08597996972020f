// One `kubectl exec` to a pod's relay.

#pragma once

#include "cluster/kubectl.h"
#include "cluster/message_pipe.h"
#include "cluster/protocol.h"

namespace mayfly::cluster {

class PodLink {
 public:
  static Result<PodLink> open(const Kubectl& kubectl, const std::string& pod);

  void send(const ToPod& message) { pipe_.send<ToPod>(message); }
  bool is_flushed() const { return pipe_.is_flushed(); }

  // Call receive() when one of these is ready, and every second.
  std::array<pollfd, 2> awaited() const { return pipe_.awaited(); }

  // After any error this link is of no more use. With "cluster.unreachable", another may be.
  Result<std::vector<FromPod>> receive();

 private:
  PodLink(const Kubectl& kubectl, os::AsyncCommand job, MessagePipe line)
      : kubectl_(&kubectl), job_(std::move(job)), pipe_(std::move(line)) {}

  Failure explain_end();

  const Kubectl* kubectl_;
  os::AsyncCommand job_;
  MessagePipe pipe_;
  bool is_greeted_ = false;
  os::Clock::time_point last_received_ = os::Clock::now();
};

}  // namespace mayfly::cluster
