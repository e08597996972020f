// What is left out of each folder that toolchain_discovery.h finds.

#pragma once

#include <string_view>
#include <vector>

#include "agents/toolchain.h"

namespace mayfly::agents {

// Sets the mask from the layout; the paths in `granted` stay. False if the folder cannot be listed,
// or is not worth a mount.
bool find_mask(Toolchain& toolchain, const Strings& granted);

// Whether the toolchain has `path` inside, as far as it exists.
bool exposes_path(const Toolchain& toolchain, std::string_view path);

// Makes each toolchain that lies in another a part of that one, and hides `secret_files`, which
// are real paths, wherever they lie.
void merge_masks(std::vector<Toolchain>& toolchains, Strings granted, const Strings& secret_files);

}  // namespace mayfly::agents
