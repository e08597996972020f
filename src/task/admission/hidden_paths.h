// Finds what workspace.hide matches in a carried folder, at any depth.

#pragma once

#include <string>

#include "os/dir.h"

namespace mayfly::task {

// `folder` is at `path` in the repository; the results are from `folder`. It is walked only if one
// of `patterns` can match in it. A folder that cannot be listed counts as hidden.
Result<Strings> hidden_paths_in(const os::Dir& folder, const std::string& path,
                                const Strings& patterns);

}  // namespace mayfly::task
