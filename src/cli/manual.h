// The manual page and the shells' completions, both from the table of verbs.

#pragma once

#include <span>

#include "cli/verb.h"

namespace mayfly::cli {

// Hidden first arguments. The build uses the first, and packaging/completions the second.
inline constexpr std::string_view manual_argument = "__manual";
inline constexpr std::string_view complete_argument = "__complete";

// In roff.
std::string manual_page(std::span<const Verb> verbs);

// What may follow `words`, one a line. With none, a shell offers files.
std::string completions(std::span<const Verb> verbs, const Strings& words,
                        const os::Environment& environment);

}  // namespace mayfly::cli
