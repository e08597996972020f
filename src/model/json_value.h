// The JSON type, and how it is written. Bytes that are not UTF-8 are written as \xNN.

#pragma once

#include <string>

#include <nlohmann/json_fwd.hpp>

namespace mayfly {

using Json = nlohmann::ordered_json;

// On one line, with any text in it made valid.
std::string json_text(Json document);

}  // namespace mayfly
