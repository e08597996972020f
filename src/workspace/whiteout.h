// How a layer says that what a lower one has at a name is gone. Overlayfs takes device 0:0 for
// that. A file system that refuses such a device cannot be overlayfs's upper one either, so there
// only mirror.h reads the layers, and a FIFO with no mode but the sticky bit stands in.

#pragma once

#include "os/dir.h"

namespace mayfly::workspace {

// Whatever is at `name` already stays.
Result<> make_whiteout(const os::Dir& parent, const std::string& name);

bool is_whiteout(const struct stat& found);

}  // namespace mayfly::workspace
