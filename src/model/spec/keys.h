// Every key of the spec, and which of them a repository may set without being trusted.

#pragma once

#include "model/spec/codec.h"

namespace mayfly::spec {

const Keys<Spec>& spec_keys();

// One key of a [[check]] table.
Result<> read_check_key(CheckSpec& check, const Input& value, const std::string& name);

// Whether a repository's own spec may take `key` from its value in `before` to that in `after`:
// true if the key describes the task, acts only inside it, or narrows it. A key that is not
// listed as such needs trust.
bool is_harmless(std::string_view key, const Spec& before, const Spec& after);

}  // namespace mayfly::spec
