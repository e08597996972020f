// How network rules and secrets are written in a spec.

#pragma once

#include "model/network/rules.h"
#include "model/spec/codec.h"

namespace mayfly::spec {

// A table, or text as --allow takes it.
Codec<AllowRule> allow_rule();

// A table, or text as --secret takes it.
Codec<Secret> secret();

Codec<uint16_t> port();

}  // namespace mayfly::spec
