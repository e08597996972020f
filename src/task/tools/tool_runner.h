// The process that performs tool calls, so that the supervisor never waits for one.
//
// A runner adopts whatever a tool starts, and ends it all as soon as the socket to its owner
// closes, however the owner came to die. It has no terminal. It keeps an MCP server between calls.

#pragma once

#include "model/spec/spec.h"
#include "os/channel.h"
#include "os/process.h"
#include "task/admission/host.h"
#include "task/rpc/tool_job.h"

namespace mayfly::task {

inline constexpr const char* tool_runner_argument = "--internal-tool-runner";
// For arguments that have been checked.
Result<ToolJob> job_for(const Host& host, const Spec& spec, const Tool& tool,
                        const ToolArguments& arguments);

class ToolRunner {
 public:
  static Result<ToolRunner> start(const Host& host);

  ToolRunner(ToolRunner&&) = default;
  ~ToolRunner();

  // One job at a time.
  Result<> send(const ToolJob& job) { return channel_.send<ToolJob>(job); }

  // Readable when receive() will not wait.
  int fd() const { return channel_.fd(); }
  ToolOutcome receive();

 private:
  ToolRunner() = default;

  os::Child child_;
  os::Channel channel_;
};

int tool_runner_main(const os::Environment& environment);

}  // namespace mayfly::task
