// Calls the model, through the gateway that holds the key and keeps the budgets.

#pragma once

#include "builtin/provider_format.h"
#include "builtin/supervisor_channel.h"
#include "os/dir.h"

namespace mayfly::builtin {

class ModelClient {
 public:
  ModelClient(const os::Dir& task, const ModelAccess& access, SupervisorChannel& supervisor)
      : task_(task), access_(access), supervisor_(supervisor) {}

  // Tries again as model_error.h says. The code is ErrorCode::model_too_long if a shorter one might
  // do.
  Result<ModelReply> ask(const Conversation& conversation);

 private:
  const os::Dir& task_;
  const ModelAccess& access_;
  SupervisorChannel& supervisor_;
};

}  // namespace mayfly::builtin
