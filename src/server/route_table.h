// The API's operations, read from its OpenAPI document. Routes, defaults and the checking of input
// all come from there, so the document cannot fall out of step with them.

#pragma once

#include <nlohmann/json.hpp>

#include "model/record/json.h"

namespace mayfly::server {

inline constexpr size_t max_body_size = 1024 * 1024;

struct Operation {
  std::string id;
  std::string method;
  std::string path;
  Json query;  // The schema of an object with a member for each parameter.
  Json body;   // Its schema.

  // Every parameter that was given or has a default, with its type.
  Result<Json> read_query(std::string_view text) const;
  Result<Json> read_body(std::string_view text) const;

  // What stands in `given` where the path has a placeholder; nothing if they do not match.
  std::optional<std::string> subject_in(std::string_view given) const;
};

class RouteTable {
 public:
  RouteTable();

  Result<const Operation*> find(std::string_view method, std::string_view path) const;
  Strings methods_of(std::string_view path) const;

 private:
  std::vector<Operation> operations_;
};

}  // namespace mayfly::server
