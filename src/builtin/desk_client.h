// What the built-in agent asks of the supervisor's desk: its notes, and the spec's tools.

#pragma once

#include "builtin/dialect.h"
#include "model/json.h"
#include "task/driving.h"

namespace mayfly::builtin {

struct HostTool {
  ToolEntry entry;
  std::string document;  // JSON, as the desk lists it.
};

class DeskClient {
 public:
  explicit DeskClient(const task::Remote& task) : task_(task) {}

  // As `mayfly task` would.
  Result<task::Response> say(const Strings& words, os::Deadline deadline = {}) const;

  Result<std::vector<HostTool>> tools() const;

  // A tool that ran and failed is an error too.
  Result<std::string> call(const HostTool& tool, const Json& arguments) const;

 private:
  const task::Remote& task_;
};

}  // namespace mayfly::builtin
