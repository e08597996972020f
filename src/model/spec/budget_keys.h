// The spec's keys for long tasks: [budget], [prices], [loops], checkpoints and escalation.

#pragma once

#include "model/spec/codec.h"

namespace mayfly::spec {

std::vector<Key<Spec>> budget_keys();

}  // namespace mayfly::spec
