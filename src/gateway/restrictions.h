// What an operator has taken away from a running task, whatever its rules allow.

#pragma once

#include <optional>

#include "gateway/record.h"

namespace mayfly::gateway {

struct Restrictions {
  bool cut = false;      // Nothing passes.
  bool revoked = false;  // No secret is sent.
  bool frozen = false;   // Only reads and calls to the model pass.

  bool operator==(const Restrictions&) const = default;
  void fields(auto& visit) { visit(cut, revoked, frozen); }
};

// What is known so far of a look-up, a connection or a request.
struct Passage {
  bool has_secret = false;
  bool writes = false;  // A connection that is not read may.
};

constexpr std::optional<Denial> objection_to(Restrictions restrictions, Passage passage) {
  if (restrictions.cut) return Denial::cut;
  if (restrictions.revoked && passage.has_secret) return Denial::revoked;
  if (restrictions.frozen && passage.writes) return Denial::frozen;
  return std::nullopt;
}

}  // namespace mayfly::gateway
