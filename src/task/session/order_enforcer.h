// Has a person's orders, the task's stop and a checkpoint's freeze reach a workbench and its
// gateway.

#pragma once

#include "task/runner/program_runner.h"
#include "task/session/network_session.h"

namespace mayfly::task {

class OrderEnforcer final : public Service {
 public:
  // An internal program runs on after a stop, since it collects the work.
  OrderEnforcer(StopController& stop, sandbox::Sandbox& workbench, NetworkSession& network,
                ProgramRunner& runner, Stopwatch& stopwatch, bool is_internal)
      : stop_(stop),
        workbench_(workbench),
        network_(network),
        runner_(runner),
        stopwatch_(stopwatch),
        is_internal_(is_internal) {}

  Result<> update() override;
  Result<> on_orders(const store::Orders& orders) override;
  Result<> on_freeze(bool frozen) override;

 private:
  void set_paused(bool paused);

  StopController& stop_;
  sandbox::Sandbox& workbench_;
  NetworkSession& network_;
  ProgramRunner& runner_;
  Stopwatch& stopwatch_;
  bool is_internal_;
  bool is_frozen_ = false;
  std::optional<Stopwatch::Hold> pause_;
};

}  // namespace mayfly::task
