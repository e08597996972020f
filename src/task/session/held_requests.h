// The supervisor's side of the requests that a gateway holds for a person.

#pragma once

#include "gateway/controller.h"
#include "task/session/host_requests.h"

namespace mayfly::task {

class HeldRequests final : public gateway::ApprovalHandler {
 public:
  // `gateway` is there before the first request is held.
  HeldRequests(Task& task, const NetworkPolicy& policy,
               std::optional<gateway::GatewayController>& gateway);
  HeldRequests(const HeldRequests&) = delete;
  HeldRequests& operator=(const HeldRequests&) = delete;

  HostRequests& hosts() { return hosts_; }

  Result<> hold(const gateway::HeldRequest& held) override;
  Result<> drop(uint64_t id) override;

 private:
  Result<> ask_for_host(const gateway::HeldRequest& held);
  Result<> ask_for_request(const gateway::HeldRequest& held);
  void deny(uint64_t id, const Error& why);

  Task& task_;
  std::optional<gateway::GatewayController>& gateway_;
  HostRequests hosts_;
  std::map<uint64_t, std::string> requests_;  // The ids of those that wait, by the gateway's ids.
};

}  // namespace mayfly::task
