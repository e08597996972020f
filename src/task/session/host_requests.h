// Hosts that no rule allows, as requests to a person. One is made by the first request to the host,
// or by `mayfly task ask`, and outlasts whoever made it: a client that gives up finds the host
// allowed when it tries again.

#pragma once

#include <map>

#include "task/admission/network_policy.h"
#include "task/state/task.h"

namespace mayfly::task {

class HostRequests {
 public:
  // Is given the rule that now holds, or a refusal.
  using Waiter = std::function<void(const Result<AllowRule>&)>;
  using Allow = std::function<Result<>(const AllowRule&)>;

  HostRequests(Task& task, const NetworkPolicy& policy, Allow allow)
      : task_(task), policy_(policy), allow_(std::move(allow)) {}

  // For a request of the task's, which `shown` describes. `id` is not zero.
  Result<> ask_for_request(uint64_t id, const AllowRule& rule, const std::string& shown,
                           Waiter waiter);
  void forget(uint64_t id);

  // For `mayfly task ask`. It takes `caller` unless it fails.
  Result<> ask_for_caller(const std::string& text, PendingCall& caller);

 private:
  struct Waiting {
    AllowRule rule;
    std::multimap<uint64_t, Waiter> waiters;  // Callers have the id zero.
  };

  Result<> refuse_unwanted(const AllowRule& rule) const;
  Result<> judge(const AllowRule& rule) const;
  Waiting* waiting_for(const AllowRule& rule);
  Result<Waiting*> ask_approval(const AllowRule& rule, const std::string& shown);
  Result<> conclude(const std::string& text, const Result<>& outcome);
  Result<> grant(const AllowRule& rule);

  Task& task_;
  const NetworkPolicy& policy_;
  Allow allow_;
  std::map<std::string, Waiting> waiting_;  // These two are by asked_text.
  std::map<std::string, Error> turned_down_;
};

}  // namespace mayfly::task
