// Joins one workbench to its gateway: what the workbench is given for that, and what becomes of
// the gateway's records. Without rules this costs three sockets, and no process until it is used.

#pragma once

#include <set>

#include "gateway/keeper.h"
#include "task/meter.h"
#include "task/pleas.h"
#include "task/reach.h"
#include "task/task.h"

namespace mayfly::task {

using Restrictions = gateway::Restrictions;

class Uplink {
 public:
  Uplink(Task& task, const Reach& reach)
      : task_(task), reach_(reach), meter_(task, reach.phase), pleas_(task, reach, keeper_) {}
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;

  // Adds the listeners, the name server, the authorities to trust and the placeholders.
  Result<> furnish(sandbox::Blueprint& blueprint, os::Environment& variables);

  // Once the workbench is built.
  Result<> connect(sandbox::NetworkEnds ends);

  // As gateway::Keeper's.
  int fd() const { return keeper_->fd(); }
  Result<> serve() { return keeper_->serve(); }
  Result<> restrict(Restrictions restrictions) { return keeper_->restrict(restrictions); }
  Result<> sever() { return keeper_->sever(); }
  Result<> finish();

 private:
  Result<> load_trust(sandbox::Blueprint& blueprint, os::Environment& variables);
  Result<> publish(std::vector<os::Fd>& sockets);
  Result<> record(const gateway::Report& report);
  void tell_task(const gateway::Record& traffic);

  Task& task_;
  const Reach& reach_;
  Meter meter_;
  gateway::Config config_;
  std::optional<gateway::Keeper> keeper_;
  Pleas pleas_;
  os::Fd notices_;
  std::set<std::string> told_;
  int64_t denials_ = 0;
};

}  // namespace mayfly::task
