// Calls the model, through the gateway that holds the key and keeps the budgets.

#pragma once

#include "builtin/dialect.h"
#include "builtin/supervisor_line.h"
#include "os/dir.h"

namespace mayfly::builtin {

inline constexpr const char* too_long_code = "model.too_long";

class ModelClient {
 public:
  ModelClient(const os::Dir& task, const ModelAccess& access, SupervisorLine& supervisor)
      : task_(task), access_(access), supervisor_(supervisor) {}

  // Tries again as setback.h says. The code is too_long_code if a shorter one might do.
  Result<ModelReply> ask(const Conversation& conversation);

 private:
  const os::Dir& task_;
  const ModelAccess& access_;
  SupervisorLine& supervisor_;
};

}  // namespace mayfly::builtin
