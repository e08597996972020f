#include "gateway/secrets/token_reply.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "os/text.h"

namespace mayfly::gateway {

std::optional<IssuedToken> read_token_reply(std::string_view body) {
  const auto reply = nlohmann::json::parse(body, nullptr, false);
  const auto value = reply.find("access_token");
  if (value == reply.end() || !value->is_string()) return std::nullopt;
  IssuedToken token{.value = value->get<std::string>()};
  // Some servers write the number as a string.
  if (const auto expiry = reply.find("expires_in"); expiry != reply.end()) {
    std::optional<uint32_t> seconds;
    if (expiry->is_string()) seconds = parse_integer<uint32_t>(expiry->get<std::string>());
    if (expiry->is_number())
      seconds = static_cast<uint32_t>(std::clamp(expiry->get<double>(), 0.0, 1e9));
    if (seconds) token.lifetime = std::chrono::seconds(*seconds);
  }
  return token;
}

}  // namespace mayfly::gateway
