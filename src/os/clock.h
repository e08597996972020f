// Time: a steady clock for deadlines, and the calendar for records.

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace mayfly {

using Duration = std::chrono::milliseconds;

namespace os {

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;

// What poll(2) takes: -1 for no deadline, otherwise rounded up.
int milliseconds_until(Deadline deadline);

inline Deadline earlier(Deadline one, Deadline other) {
  return !one || (other && *other < *one) ? other : one;
}

// A file's time, within the 285 years that fit either way.
int64_t nanoseconds(const timespec& time);

int64_t unix_milliseconds();

// When the machine started, in the same measure.
int64_t boot_time();

// RFC 3339, in UTC, with milliseconds.
std::string format_time(int64_t unix_milliseconds);
std::optional<int64_t> parse_time(const std::string& text);

}  // namespace os
}  // namespace mayfly
