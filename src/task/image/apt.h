// Makes an image's apt work in a set-up.

#pragma once

#include "sandbox/sandbox_config.h"
#include "task/state/task.h"

namespace mayfly::task {

// For apt as the nominal root, whatever its sources are.
sandbox::File apt_settings();

// For "@apt": the image's lists of sources, by path, with the user's mirrors in them.
Result<std::map<std::string, std::string>> mirrored_apt_sources(const Task& task);

}  // namespace mayfly::task
