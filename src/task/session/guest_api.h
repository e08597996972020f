// What a task may ask of its supervisor, with `mayfly task`: a small, fixed table, at a limited
// rate. Nothing in it widens the task.

#pragma once

#include "task/rpc/rpc.h"
#include "task/session/host_requests.h"
#include "task/session/session_observer.h"
#include "task/session/tool_service.h"
#include "task/state/task.h"

namespace mayfly::task {

// Puts this executable on the PATH of a workbench.
void offer_mayfly(sandbox::SandboxConfig& sandbox_config, os::Environment& variables);

class GuestApi final : public Service {
 public:
  // `hosts` is null if the task cannot ask for hosts.
  GuestApi(Task& task, RpcServer server, ToolService& tools, HostRequests* hosts,
           const std::vector<SessionObserver*>& observers)
      : task_(task),
        server_(std::move(server)),
        tools_(tools),
        hosts_(hosts),
        observers_(observers) {}

  // With no limit on its rate. An error ends the task; the caller is told of any other.
  Result<> serve(const GuestRequest& request, PendingCall caller);

  void watch(std::vector<pollfd>& watched) override { watched.push_back(readable(server_.fd())); }
  Result<> on_ready(std::span<const pollfd> watched) override;

 private:
  // An error is the answer. Whoever answers later moves `caller` away.
  Result<> take(const guest_request::AskForHost& request, PendingCall& caller);
  Result<> take(const guest_request::DescribeTool& request, PendingCall& caller);
  Result<> take(const guest_request::CallTool& request, PendingCall& caller);
  Result<> take(const guest_request::Check& request, PendingCall& caller);
  Result<> take(const auto& request, PendingCall& caller);
  bool can_afford(double price);

  Task& task_;
  RpcServer server_;
  ToolService& tools_;
  HostRequests* hosts_;
  const std::vector<SessionObserver*>& observers_;
  double debt_ = 0;
  os::Clock::time_point paid_ = task_.loop.now();
};

}  // namespace mayfly::task
