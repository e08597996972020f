// The spec's keys for what may leave a task: [gates], and the types of artifacts.

#pragma once

#include "model/spec/codec.h"

namespace mayfly::spec {

std::vector<Key<Spec>> gates_keys();

}  // namespace mayfly::spec
