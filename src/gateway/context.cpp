#include "gateway/context.h"

#include <algorithm>

#include "model/network_match.h"

namespace mayfly::gateway {

void Context::restrict(Restrictions changed) {
  // Once revoked, a connection to a secret's host has carried none, and may stay.
  const bool revokes = changed.revoked && !restrictions.revoked;
  restrictions = changed;
  for (Socket* socket : loop.sockets()) {
    const auto goes_there = [&](const Secret& one) { return is_for(one, socket->destination); };
    const Passage passage{.has_secret = revokes && std::ranges::any_of(config.secrets, goes_there),
                          .writes = socket->is_unread};
    if (objection_to(restrictions, passage)) socket->sever();
  }
  loop.wake_all();
}

void Context::allow(AllowRule rule) {
  names.address_of(rule.host);  // The supervisor may have to listen there.
  editions_.emplace_back(rules()).push_back(std::move(rule));
}

}  // namespace mayfly::gateway
