// Sizes and durations as people type and read them.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "os/clock.h"

namespace mayfly {

inline constexpr uint64_t kibibyte = 1024;
inline constexpr uint64_t mebibyte = 1024 * kibibyte;
inline constexpr uint64_t gibibyte = 1024 * mebibyte;

// "512M", "2 GiB", "1.5 gb", "100". Every unit is a power of 1024; a bare number is bytes.
std::optional<uint64_t> parse_size(std::string_view text);

// "90s", "1h30m", "2 hours", "1.5d". A bare number is seconds.
std::optional<Duration> parse_duration(std::string_view text);

// Exact, and read back by the parsers: "10M", "1h30m".
std::string exact_size(uint64_t bytes);
std::string exact_duration(Duration duration);

// Rounded for reading: "1.4 MiB", "2.3 s".
std::string rough_size(uint64_t bytes);
std::string rough_duration(Duration duration);

}  // namespace mayfly
