// One use of a tool by an agent, with its result, as the gateway sees it in a request to the model.

#pragma once

#include <string>

namespace mayfly {

// The texts are the task's own, so they are hostile, and may hold anything that it has read.
struct ToolStep {
  static constexpr size_t max_text_size = 2048;

  std::string tool;
  std::string arguments;  // Their beginning.
  std::string result;     // If it is too long, its beginning and its end.

  // Of the whole of each, without what differs from one run to the next whatever the tool does:
  // call and chunk ids, and the timings that an agent adds.
  std::string arguments_digest;
  std::string result_digest;

  bool failed = false;  // The agent marked it as an error, or reported an exit status other than 0.

  void fields(auto& visit) {
    visit(tool, arguments, result, arguments_digest, result_digest, failed);
  }
};

}  // namespace mayfly
