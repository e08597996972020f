// The built-in agent's client of the supervisor's guest API, for notes and the spec's tools.

#pragma once

#include "builtin/provider_format.h"
#include "model/record/json.h"
#include "task/rpc/task_client.h"

namespace mayfly::builtin {

struct HostTool {
  ToolEntry entry;
  std::string document;  // JSON, as the guest API lists it.
};

class GuestApiClient {
 public:
  explicit GuestApiClient(const task::TaskClient& task) : task_(task) {}

  // As `mayfly task` would.
  Result<task::Response> say(const task::GuestRequest& request, os::Deadline deadline = {}) const;

  Result<std::vector<HostTool>> tools() const;

  // A tool that ran and failed is an error too.
  Result<std::string> call(const HostTool& tool, const Json& arguments) const;

 private:
  const task::TaskClient& task_;
};

}  // namespace mayfly::builtin
