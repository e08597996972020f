// The built-in agent's files in its task's folder: its memory, and the outputs that were too large
// for it. Each file appears whole or not at all.

#pragma once

#include "builtin/memory.h"
#include "os/dir.h"

namespace mayfly::builtin {

class AgentStorage {
 public:
  static Result<AgentStorage> open(const os::Dir& task);

  // An empty one at the first start.
  Result<Memory> load() const;
  Result<> save(const Memory& memory) const;

  // Leaves an excerpt of about `limit` bytes in `result`, if it is longer, and stores the whole.
  Result<> shorten(ToolResult& result, size_t limit) const;

  // By the name that an excerpt gives. Any other is refused.
  Result<std::string> recall(const std::string& name) const;

 private:
  os::Dir folder_;
};

}  // namespace mayfly::builtin
