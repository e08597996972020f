// The keys of a [[reviewer]] table.

#pragma once

#include "model/spec/codec.h"

namespace mayfly::spec {

// A table, or just the preset's name.
Codec<ReviewerSpec> reviewer();

}  // namespace mayfly::spec
