// Classifies a failed call to the model, and decides whether to retry it.

#pragma once

#include "gateway/http/message.h"
#include "os/clock.h"

namespace mayfly::builtin {

inline constexpr int max_retries = 8;
inline constexpr Duration max_retry_after = std::chrono::minutes(15);

struct HttpReply {
  unsigned status = 0;  // Zero if none came; the body then says why.
  gateway::Fields fields;
  std::string body;
};

struct ModelError {
  enum class Kind { transient, too_long, permanent };

  Kind kind = Kind::permanent;
  std::string message;
  Duration retry_after{};
};

// `now` is in Unix milliseconds.
ModelError classify_error(const HttpReply& reply, int64_t now);

// Nothing if the call is not to be made again. `chance` is from 0 to 1, and keeps tasks that failed
// together from coming back together.
std::optional<Duration> delay_before_retry(const ModelError& model_error, int retries,
                                           double chance);

}  // namespace mayfly::builtin
