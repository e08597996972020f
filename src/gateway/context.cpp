#include "gateway/context.h"

#include <algorithm>

#include "model/network/match.h"

namespace mayfly::gateway {

void Context::restrict(Restrictions changed) {
  // Once revoked, a connection to a secret's host has carried none, and may stay.
  const bool revokes = changed.revoked && !restrictions.revoked;
  restrictions = changed;
  for (Socket* socket : loop.sockets()) {
    const auto goes_there = [&](const Secret& one) { return is_for(one, socket->destination); };
    const TrafficFacts traffic{
        .has_secret = revokes && std::ranges::any_of(config.secrets, goes_there),
        .writes = socket->is_unread};
    if (restriction_denial(restrictions, traffic)) socket->sever();
  }
  loop.wake_all();
}

void Context::allow(AllowRule rule) {
  names.address_of(rule.host);  // The supervisor may have to listen there.
  rule_versions_.emplace_back(rules()).push_back(std::move(rule));
}

}  // namespace mayfly::gateway
