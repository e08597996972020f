#include "gateway/documents.h"

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "os/text.h"

namespace mayfly::gateway {
namespace {

using Json = nlohmann::json;

constexpr size_t max_depth = 512;

// Each begins a tool's "type" (Anthropic, OpenAI), a key of a tool (Gemini) or a key of the
// request.
constexpr auto browsing_names = std::to_array<std::string_view>(
    {"enterprisewebsearch", "googlesearch", "mcp", "urlcontext", "webfetch", "websearch"});

// Gemini takes both snake_case and camelCase.
bool names_browsing(std::string_view name) {
  const std::string plain = to_lower(replace_all(name, "_", ""));
  return std::ranges::any_of(browsing_names, [&](auto start) { return plain.starts_with(start); });
}

// Stops the parse, as an error does, at the first sign of browsing. It looks only at the request's
// own keys and at each tool's, so a tool of the agent's that is merely called web_search passes.
class Finder final : public nlohmann::json_sax<Json> {
 public:
  bool key(std::string& name) override {
    path_.back() = name;
    return !((is_request() || is_tool()) && names_browsing(name));
  }
  bool string(std::string& value) override {
    return !(is_tool() && path_.back() == "type" && names_browsing(value));
  }
  bool start_object(size_t /*size*/) override {
    path_.emplace_back();
    return path_.size() + arrays_ < max_depth;
  }
  bool end_object() override {
    path_.pop_back();
    return true;
  }
  bool start_array(size_t /*size*/) override { return path_.size() + ++arrays_ < max_depth; }
  bool end_array() override {
    --arrays_;
    return true;
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  // Gemini's subscription endpoint wraps the whole in "request".
  size_t wrappers() const { return path_.size() > 1 && path_[0] == "request" ? 1 : 0; }
  bool is_request() const { return path_.size() == wrappers() + 1; }
  bool is_tool() const { return path_.size() == wrappers() + 2 && path_[wrappers()] == "tools"; }

  Strings path_;  // The current key of each open object.
  size_t arrays_ = 0;
};

}  // namespace

bool asks_provider_to_browse(std::string_view body) {
  Finder finder;
  return !body.empty() && !Json::sax_parse(body, &finder);
}

std::optional<IssuedToken> read_token_reply(std::string_view body) {
  const Json reply = Json::parse(body, nullptr, false);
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
