// Turns an image's layers into a tree. Umoci does that in a workbench, where it can write to
// nothing but that tree, whatever the layers' paths and links say.

#pragma once

#include "task/image/oci_layout.h"
#include "task/state/task.h"

namespace mayfly::task {

// Makes the folder `name` in `parent`. It holds only folders, links and plain files that their
// owner can read and write, with no set-id bit and no extended attribute.
Result<> unpack_image(Task& task, const std::string& layout, const ImageManifest& manifest,
                      const os::Dir& parent, const std::string& name);

}  // namespace mayfly::task
