// The tools that the model is offered, and how each is carried out. Whatever touches a file or runs
// a program does so inside the workbench.

#pragma once

#include "builtin/agent_storage.h"
#include "builtin/guest_api_client.h"

namespace mayfly::builtin {

inline constexpr std::string_view note_tool = "note";
inline constexpr std::string_view finish_tool = "finish";
inline constexpr std::string_view blocked_tool = "blocked";

class Toolkit {
 public:
  // `checks` are the commands of the spec's. `memory` gets the facts and artifacts.
  Toolkit(const task::TaskClient& task, const AgentStorage& storage, Memory& memory,
          Strings checks);

  // Once the workbench is ready.
  Result<> add_host_tools();

  std::span<const ToolEntry> entries() const { return entries_; }

  // Gives `action` a result of about `room` bytes at most. A tool's failure is such a result.
  Result<> perform(Action& action, size_t room);

  // A call in a few words, for a person.
  static std::string title_of(const ToolCall& call);

 private:
  Result<ToolResult> dispatch(const ToolCall& call);
  Result<ToolResult> shell(const Json& arguments);
  Result<ToolResult> read(const Json& arguments);
  Result<ToolResult> write(const Json& arguments);
  Result<ToolResult> edit(const Json& arguments);
  Result<ToolResult> recall(const Json& arguments);
  Result<ToolResult> finish(const Json& arguments);
  Result<ToolResult> note(const Json& arguments);
  Result<ToolResult> blocked(const Json& arguments);
  Result<ToolResult> call_host(const HostTool& tool, const ToolCall& call, const Json& arguments);
  Result<std::string> content_of(const std::string& path);
  Result<ToolResult> put(const std::string& path, std::string_view content);

  const task::TaskClient& task_;
  const AgentStorage& storage_;
  Memory& memory_;
  Strings checks_;
  GuestApiClient guest_api_;
  std::vector<ToolEntry> entries_;
  std::vector<HostTool> host_tools_;
  size_t room_ = 0;
};

}  // namespace mayfly::builtin
