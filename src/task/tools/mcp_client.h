// Talks to one MCP server, inside a runner. The server is started when first needed, and again
// after it has died or hung. It is offered nothing: no sampling, roots or questions for the user.

#pragma once

#include "model/record/json.h"
#include "task/tools/tool_process.h"

namespace mayfly::task {

class McpClient {
 public:
  // One attempt.
  ToolOutcome perform(const ToolJob& job, const os::Environment& environment);

  void close();

 private:
  // These fail if the server breaks down, with a message that repeats nothing of its own.
  Result<> greet();
  Result<> list_tools();
  Result<Json> request(const char* method, Json params);
  Result<Json> next_message();

  ToolOutcome broken(ToolEnd end, const Error& error);

  std::optional<ToolProcess> server_;
  os::Deadline deadline_;
  std::string unread_;
  int64_t last_id_ = 0;
  bool is_stateless_ = false;
  std::map<std::string, std::string> tools_;  // Entries of its list, as JSON, by name.
};

}  // namespace mayfly::task
