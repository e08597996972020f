// What the actors of one gateway share.

#pragma once

#include <list>
#include <map>
#include <set>

#include "gateway/names.h"
#include "gateway/needles.h"
#include "gateway/pool.h"
#include "gateway/supervisor_link.h"
#include "gateway/tool_steps.h"

namespace mayfly::gateway {

// Beyond these, a connection waits to be accepted and a request is answered with 503.
constexpr size_t max_sockets = 4096;
constexpr size_t max_exchanges = 1024;

struct Context {
  Context(const Config& settings, Loop& event_loop, SupervisorLink& link)
      : config(settings),
        loop(event_loop),
        supervisor(link),
        names(config.network, config.names,
              [&link](const std::string& name) { link.tell_name(name); }),
        tls(config.trust, config.authority),
        outside{loop, tls, config.proxies,
                [&link](const std::string& name) { return link.ask({.subject = name}); }},
        pool(outside),
        seen_steps(config.known_steps.begin(), config.known_steps.end()) {
    link.download.limit_to(config.download_left);
    link.upload.limit_to(config.upload_left);
    link.on_restrictions = [this](Restrictions changed) { restrict(changed); };
    link.on_approved = [this](AllowRule rule) { allow(std::move(rule)); };
    for (const AllowRule& rule : config.approved) allow(rule);
  }

  // Resets the connections that may no longer be. Each actor sees to the rest at its next step.
  void restrict(Restrictions changed);

  // The config's, and those approved since. A pointer to a rule stays good.
  const AllowRules& rules() const {
    return editions_.empty() ? config.network.allow : editions_.back();
  }

  const Config& config;
  Loop& loop;
  SupervisorLink& supervisor;
  Names names;
  Tls tls;
  Outside outside;
  Pool pool;
  Needles needles;
  StepKeys seen_steps;
  Restrictions restrictions = config.restrictions;

  // The journal's ticket for the first unread connection to each destination.
  std::map<Endpoint, uint64_t> announced;

  // The destinations for which some client has accepted the task's certificate.
  std::set<Endpoint> accepted_certificates;

  // Totals, for Share.
  size_t exchanges = 0;
  size_t held_bytes = 0;
  size_t conduits = 0;

 private:
  void allow(AllowRule rule);

  std::list<AllowRules> editions_;
};

}  // namespace mayfly::gateway
