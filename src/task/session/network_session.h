// Joins one workbench to its gateway: what the workbench is given for that, and what becomes of
// the gateway's records. Without rules this costs three sockets, and no process until it is used.

#pragma once

#include <set>

#include "gateway/controller.h"
#include "task/admission/network_policy.h"
#include "task/session/held_requests.h"
#include "task/session/meter.h"
#include "task/state/task.h"

namespace mayfly::task {

class NetworkSession final : public Service {
 public:
  NetworkSession(Task& task, const NetworkPolicy& policy)
      : task_(task),
        policy_(policy),
        meter_(task, policy.phase),
        held_requests_(task, policy, gateway_) {}

  // Adds the listeners, the name server, the authorities to trust and the placeholders.
  Result<> add_to(sandbox::SandboxConfig& sandbox_config, os::Environment& variables);

  // Once the workbench is built.
  Result<> connect(sandbox::NetworkFds ends);

  // Null unless network.unlisted is "ask".
  HostRequests* host_requests() {
    return policy_.network.unlisted == Unlisted::ask ? &held_requests_.hosts() : nullptr;
  }

  void watch(std::vector<pollfd>& watched) override { watched.push_back(readable(gateway_->fd())); }
  Result<> on_ready(std::span<const pollfd> /*watched*/) override { return gateway_->serve(); }

  // Each returns once it holds.
  Result<> restrict(const store::Orders& orders) {
    return gateway_->restrict({orders.cut, orders.revoked, orders.frozen});
  }
  Result<> sever() { return gateway_->sever(); }
  Result<> finish();

 private:
  Result<> load_trust(sandbox::SandboxConfig& sandbox_config, os::Environment& variables);
  Result<> publish(std::vector<os::Fd>& sockets);
  Result<> record(const gateway::TrafficReport& report);
  void tell_task(const gateway::TrafficRecord& traffic);

  Task& task_;
  const NetworkPolicy& policy_;
  Meter meter_;
  gateway::Config config_;
  std::optional<gateway::GatewayController> gateway_;
  HeldRequests held_requests_;
  os::Fd notices_;
  std::set<std::string> told_;
  int64_t denials_ = 0;
};

}  // namespace mayfly::task
