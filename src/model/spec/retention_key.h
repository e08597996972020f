// The key `retention`: a table with a time for each kind, or one time for content and artifacts.

#pragma once

#include "model/spec/codec.h"

namespace mayfly::spec {

Key<Spec> retention_key();

}  // namespace mayfly::spec
