#include "builtin/model_error.h"

#include <algorithm>
#include <array>
#include <ctime>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "model/mcp_protocol.h"
#include "os/text.h"

namespace mayfly::builtin {
namespace {

constexpr Duration first_delay{500};
constexpr Duration longest_delay = std::chrono::minutes(1);

// No API has a status for it, and each server has its own words.
constexpr auto too_long_phrases = std::to_array<std::string_view>(
    {"context length", "context_length", "context limit", "context size", "context window",
     "prompt is too long", "input is too long", "maximum prompt length", "input token count"});

bool holds_any(std::string_view text, std::span<const std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return text.find(phrase) != std::string::npos; });
}

std::string error_message_in(const std::string& body) {
  const Json document = mcp_protocol::parse(body);
  for (const std::string& text :
       {mcp_protocol::text_of(mcp_protocol::member(document, "error"), "message"),
        mcp_protocol::text_of(document, "error"), mcp_protocol::text_of(document, "message")}) {
    if (!text.empty()) return text;
  }
  return body;
}

Duration retry_after_in(const gateway::Fields& fields, int64_t now) {
  const auto whole_part = [&](std::string_view name) {
    return parse_integer<uint32_t>(cut(gateway::value_of(fields, name), '.').first);
  };
  if (const auto milliseconds = whole_part("retry-after-ms")) return Duration(*milliseconds);
  if (const auto seconds = whole_part("retry-after")) return std::chrono::seconds(*seconds);
  const std::string date(gateway::value_of(fields, "retry-after"));
  tm parts{};
  if (::strptime(date.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &parts) == nullptr) return {};
  return std::max(Duration(), std::chrono::seconds(::timegm(&parts)) - Duration(now));
}

ModelError::Kind error_kind_of(const HttpReply& reply) {
  using enum ModelError::Kind;
  const unsigned status = reply.status;
  const std::string text = to_lower(reply.body);
  const bool is_about_load = status == 429 || status > 500;
  if (status == 413 || (!is_about_load && holds_any(text, too_long_phrases))) return too_long;

  const std::string_view advice = gateway::value_of(reply.fields, "x-should-retry");
  if (!advice.empty()) return advice == "true" ? transient : permanent;
  // An empty account has the status of a rate limit.
  if (text.find("insufficient_quota") != std::string::npos) return permanent;
  if (text.starts_with("mayfly: ") && text.find("certificate") != std::string::npos) {
    return permanent;
  }
  const bool is_the_servers = status >= 500 && status != 501 && status != 505;
  return status < 300 || status == 408 || status == 409 || status == 429 || is_the_servers
             ? transient
             : permanent;
}

}  // namespace

ModelError classify_error(const HttpReply& reply, int64_t now) {
  const std::string complaint = printable(shortened(trim(error_message_in(reply.body)), 300));
  std::string message = complaint;
  if (reply.status >= 300) {
    message = fmt::format("the call to the model got status {}: {}", reply.status, complaint);
  } else if (reply.status != 0) {
    message = "the model's server sent what is no reply of its API: " + complaint;
  }
  return {error_kind_of(reply), std::move(message), retry_after_in(reply.fields, now)};
}

std::optional<Duration> delay_before_retry(const ModelError& model_error, int retries,
                                           double chance) {
  if (model_error.kind != ModelError::Kind::transient || retries >= max_retries ||
      model_error.retry_after > max_retry_after) {
    return std::nullopt;
  }
  const Duration full =
      std::min(longest_delay, first_delay * (1U << static_cast<unsigned>(retries)));
  return std::max(model_error.retry_after, std::chrono::ceil<Duration>(full * (1 - (chance / 4))));
}

}  // namespace mayfly::builtin
