// The decisions of a compaction, which replaces the oldest turns by a summary. It is given only the
// history and the summary, so it can lose nothing else.

#pragma once

#include <span>

#include "builtin/memory.h"

namespace mayfly::builtin {

using Turns = std::span<const Turn>;

// About what they take in a request, in bytes.
size_t size_of(Turns turns);

// How many of the oldest have to go for the rest to fit in `room`. The last always stays, since the
// model has yet to see its results.
size_t turns_to_drop(Turns history, size_t room);

inline constexpr std::string_view summary_request =
    "Sum up the steps above, together with any earlier summary, so that you can go on without "
    "them. Leave out the objective and the rules, which you always get. Answer with only this "
    "JSON, each text a sentence or two:\n"
    R"({"done": ["..."], "learned": ["..."], "open": ["..."], "next": "..."})";

// What the model is asked, in about `room` bytes at most.
std::string summary_prompt(const Summary& earlier, Turns dropped, size_t room);

// Nothing unless the reply holds the structure that was asked for, with something in it. Other
// members are ignored, and it is cut to `room` bytes.
std::optional<Summary> parse_summary(std::string_view reply, size_t room);

// Without a model: the earlier summary, and a line for each call.
Summary list_of_calls(Summary earlier, Turns dropped, size_t room);

}  // namespace mayfly::builtin
