// The image that a task's workbenches have for their root. Each is unpacked once, into
//
//   images/<digest>/result/{root/,variables}
//
// and a task pins the one that it began with.

#pragma once

#include "task/task.h"

namespace mayfly::task {

// The key of the image's digest in a record's versions.
inline constexpr const char* image_version = "image";

struct Image {
  os::Dir root;
  os::Dir lock;
};

// Refuses an image that plainly cannot be had. Returns its digest, or nothing if only skopeo can
// tell. It runs no program and asks no registry, since the spec may not be trusted yet.
Result<std::string> admit_image(const Host& host, const std::string& repository,
                                const ImageSource& source);

// If the spec has an image, puts it and its variables into task.equipment.
Result<> provide_image(Task& task);

}  // namespace mayfly::task
