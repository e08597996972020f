// Members of an object in a test runner's JSON, which may have any shape.

#pragma once

#include <string_view>

#include <nlohmann/json.hpp>

#include "model/json_value.h"

namespace mayfly::review {

// Null if there is none.
inline const Json& report_member(const Json& object, const char* name) {
  static const Json none;
  const auto found = object.find(name);
  return found == object.end() ? none : *found;
}

// Empty unless it is a string.
inline std::string_view report_text(const Json& object, const char* name) {
  const Json& member = report_member(object, name);
  return member.is_string() ? member.get_ref<const std::string&>() : std::string_view();
}

}  // namespace mayfly::review
