// What an operator has taken away from a running task, whatever its rules allow.

#pragma once

#include <optional>

#include "gateway/protocol/traffic_record.h"

namespace mayfly::gateway {

struct Restrictions {
  bool cut = false;      // Nothing passes.
  bool revoked = false;  // No secret is sent.
  bool frozen = false;   // Only reads and calls to the model pass.

  bool operator==(const Restrictions&) const = default;
  void fields(auto& visit) { visit(cut, revoked, frozen); }
};

// What is known so far of a look-up, a connection or a request.
struct TrafficFacts {
  bool has_secret = false;
  bool writes = false;  // A connection that is not read may.
};

constexpr std::optional<Denial> restriction_denial(Restrictions restrictions,
                                                   TrafficFacts traffic) {
  if (restrictions.cut) return Denial::cut;
  if (restrictions.revoked && traffic.has_secret) return Denial::revoked;
  if (restrictions.frozen && traffic.writes) return Denial::frozen;
  return std::nullopt;
}

}  // namespace mayfly::gateway
