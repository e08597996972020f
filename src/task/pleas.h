// The supervisor's side of the requests that a gateway holds for a person.

#pragma once

#include "gateway/keeper.h"
#include "task/host_requests.h"

namespace mayfly::task {

class Pleas final : public gateway::Arbiter {
 public:
  // `keeper` is there before the first plea.
  Pleas(Task& task, const Reach& reach, std::optional<gateway::Keeper>& keeper);
  Pleas(const Pleas&) = delete;
  Pleas& operator=(const Pleas&) = delete;
  ~Pleas() override { task_.ask_for_host = {}; }

  Result<> hear(const gateway::Plea& plea) override;
  Result<> drop(uint64_t id) override;

 private:
  Result<> ask_for_host(const gateway::Plea& plea);
  Result<> ask_for_request(const gateway::Plea& plea);
  void turn_down(uint64_t id, const Error& why);

  Task& task_;
  std::optional<gateway::Keeper>& keeper_;
  HostRequests hosts_;
  std::map<uint64_t, std::string> requests_;  // The ids of those that wait, by their pleas'.
};

}  // namespace mayfly::task
