// How network rules and secrets are written in a spec.

#pragma once

#include "model/network.h"
#include "model/spec_codec.h"

namespace mayfly::spec {

// A table, or text as --allow takes it.
Codec<AllowRule> allow_rule();

// A table, or text as --secret takes it.
Codec<Secret> secret();

Codec<uint16_t> port();

// For a key of which only one value, `usual`, is available yet. Nothing is stored or written.
template <class Owner>
Key<Owner> only(std::string name, const std::string& usual) {
  return {{std::move(name), [usual](void* /*owner*/, const Input& input) -> Result<> {
             const std::string value = one_line(input.node);
             if (value == usual) return {};
             return input.unavailable(input.key + " = " + shortened(value, 80));
           }}};
}

}  // namespace mayfly::spec
