#include "model/mcp_protocol.h"

#include <nlohmann/json.hpp>

#include "model/json_parsing.h"
#include "model/version.h"

namespace mayfly::mcp_protocol {
namespace {

// Copying and printing a value both recurse.
constexpr size_t max_depth = 64;

}  // namespace

Json parse(std::string_view text) {
  return parse_json(text, max_depth);
}

const Json& member(const Json& object, const std::string& name) {
  static const Json null;
  const auto found = object.find(name);
  return found == object.end() ? null : *found;
}

std::string text_of(const Json& object, const std::string& name) {
  const Json& value = member(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

Json error_reply(const Json& id, int code, std::string_view message) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", code}, {"message", message}}}};
}

Json implementation() {
  return {{"name", "mayfly"}, {"version", mayfly_version}};
}

}  // namespace mayfly::mcp_protocol
