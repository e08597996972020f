// Any body can be checked, and one that passes no longer does once it offers a hosted tool.

#include <string>

#include "fuzzing.h"
#include "gateway/llm/provider_web.h"

using namespace mayfly::gateway;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string body(text_of(data, size));
  if (body.empty() || find_provider_web_use({}, body)) return 0;
  body.insert(body.rfind('}'), R"(,"tools":[{"type":"web_search"}])");
  require(find_provider_web_use({}, body).has_value());
  return 0;
}
