// Reading JSON that others wrote, in time that follows its size. The library's own parser does not:
// given a callback, it searches an array at the end of each object in it, and it searches an
// ordered object for each key that it adds.

#pragma once

#include <string_view>

#include "model/json_value.h"

namespace mayfly {

// A discarded value if the text is not JSON, or has a value inside more than `max_depth` arrays and
// objects. Of two members with one name, the value of the last stands in the place of the first.
Json parse_json(std::string_view text, size_t max_depth);

}  // namespace mayfly
