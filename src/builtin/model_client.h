// Calls the model, through the gateway that holds the key and keeps the budgets.

#pragma once

#include <functional>

#include "builtin/provider_format.h"
#include "os/fd.h"

namespace mayfly::builtin {

class ModelClient {
 public:
  using Connect = std::function<Result<os::Fd>()>;

  // Is told why a call is about to be tried again. False gives the call up.
  using OnRetry = std::function<Result<bool>(std::string_view)>;

  ModelClient(const ModelAccess& access, Connect connect, OnRetry on_retry)
      : access_(access), connect_(std::move(connect)), on_retry_(std::move(on_retry)) {}

  // Tries again as model_error.h says. The code is ErrorCode::model_too_long if a shorter one might
  // do.
  Result<ModelReply> ask(const Conversation& conversation);

 private:
  const ModelAccess& access_;
  Connect connect_;
  OnRetry on_retry_;
};

}  // namespace mayfly::builtin
