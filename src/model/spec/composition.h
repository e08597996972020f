// The one composition that is refused: a phase that takes in untrusted input, holds a secret, and
// can write outward with nobody watching. Any two of the three are admitted.

#pragma once

#include <string>

#include "model/network/rules.h"
#include "model/spec/spec.h"

namespace mayfly {

// Each entry names one cause, as the user will read it.
struct Composition {
  Strings untrusted;
  Strings secrets;
  Strings writes;

  // The model provider's inference paths and its key count for nothing.
  void add(const Network& network);
  void add(const Secrets& declared);
  void add(const std::vector<Tool>& tools);
};

Result<> admit(const Composition& composition, std::string_view phase);

// Whether a variable passed from the host looks like a credential, by its name or its value.
bool variable_looks_secret(std::string_view name, std::string_view value);

// Whether a carried file looks like one, by its name.
bool file_looks_secret(std::string_view path);

}  // namespace mayfly
