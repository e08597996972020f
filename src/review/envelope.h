// The DSSE envelope around an in-toto statement.

#pragma once

#include <string>

#include "os/error.h"

namespace mayfly::review {

inline constexpr size_t max_envelope_size = 64 * 1024 * 1024;

// One line of JSON.
Result<std::string> sign_envelope(std::string_view statement, std::string_view seed);

// The statement, if `public_key` has signed it. Every failure is a fault.
Result<std::string> open_envelope(std::string_view envelope, std::string_view public_key);

}  // namespace mayfly::review
