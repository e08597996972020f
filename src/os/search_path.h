// Keeps programs on the host from finding code in a directory that is not trusted. `npm run`,
// direnv and virtual environments all put parts of a repository on PATH.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/environment.h"

namespace mayfly::os {

// Whether `path` lies in `directory` or passes through it. Whoever owns a directory chooses where
// its links lead.
bool leads_through(const std::string& path, const std::string& directory);

// Removes from PATH, and from the variables by which loaders and interpreters find code, every
// entry that is relative or leads through `directory`. The result also names `directory`, so that
// find_host_program avoids it in this process and in Mayfly's child processes.
Environment excluding_code_in(const std::string& directory, Environment environment);

// The first such program on PATH that is not a link into an excluded directory.
std::optional<std::string> find_host_program(std::string_view name, const Environment& environment);

}  // namespace mayfly::os
