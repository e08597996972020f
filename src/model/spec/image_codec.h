// The value of environment.image.

#pragma once

#include "model/spec/codec.h"
#include "model/spec/image_source.h"

namespace mayfly::spec {

// An empty string is no image, so that a later layer can go back to the host's programs.
Codec<std::optional<ImageSource>> image_source();

}  // namespace mayfly::spec
