// The spec's [gates] table. docs/reference/gates.md has the keys.

#pragma once

#include <string>
#include <vector>

#include "model/units.h"
#include "os/text.h"

namespace mayfly {

inline constexpr size_t fingerprint_size = 16;

// Exempts the findings that match every field that it sets. It has a path or a fingerprint.
struct GateExemption {
  std::string rule;
  std::string path;  // A glob.
  std::string fingerprint;

  bool operator==(const GateExemption&) const = default;
};

// A kind of secret that the user has described.
struct SecretPattern {
  std::string name;   // The rule that its findings name.
  std::string regex;  // In RE2's syntax.

  bool operator==(const SecretPattern&) const = default;
};

struct GatesSpec {
  std::vector<GateExemption> excuse;
  std::vector<SecretPattern> patterns;
  Strings yara;                                 // Files of rules, and folders of them.
  Strings clamav;                               // Signature databases, and folders of them.
  Duration timeout = std::chrono::minutes(10);  // For each of the two.
};

}  // namespace mayfly
