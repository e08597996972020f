// What a tool's result says, once that which differs between two runs of one command is taken out.

#pragma once

#include <string>
#include <string_view>

namespace mayfly::llm {

// With "#" for each duration, such as "0.31s" or "12 ms".
std::string without_timings(std::string_view text);

// The words alone, with "#" for each number, address, hash and temporary name. Of a long text it
// keeps the two ends, which do not depend on where the text was cut.
std::string normalized_words(std::string_view text);

// Whether a gist holds only what agents wrap a result in, as after a grep that finds nothing.
bool is_silent(std::string_view gist);

// The line that best says what went wrong.
std::string_view error_line(std::string_view result);

// One short, printable line, with "***" for each word that looks like a key.
std::string excerpt(std::string_view text, size_t limit);

}  // namespace mayfly::llm
