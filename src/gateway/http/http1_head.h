// The syntax of an HTTP/1 head. This is the one place that uses Beast, which is slow to compile.

#pragma once

#include <string_view>

#include "gateway/http/message.h"

namespace mayfly::gateway {

struct WireHead {
  Head head;  // With every field as it came.
  bool is_http10 = false;
};

// `text` is one whole head, with its empty line.
Result<WireHead> parse_request_head(std::string_view text);
Result<WireHead> parse_response_head(std::string_view text);

}  // namespace mayfly::gateway
