// The spec's keys for tools and approvals.

#pragma once

#include "model/spec/codec.h"

namespace mayfly::spec {

std::vector<Key<Spec>> tools_keys();

}  // namespace mayfly::spec
