// Fetches a secret's value from where the user keeps it. This blocks, so it runs in an errand. No
// error repeats anything that a source said, since the agent and the journal read errors.

#pragma once

#include <functional>

#include "gateway/protocol.h"

namespace mayfly::gateway {

struct Fetched {
  std::string value;
  Duration lifetime;
};

struct HostAccess {
  const os::Environment& environment;
  const Trust& trust;
  const Proxies& proxies;
  std::function<Answer(const std::string& name)> resolve;
};

Result<std::string> read_stored(const StoredSecret& source, const os::Environment& environment);
Result<Fetched> fetch_secret(const Secret& secret, const HostAccess& host);

// Refuses, before the task starts, a variable that is not set or a file that is not there. It
// reads no file and runs no command.
Result<> check_source(const Secret& secret, const os::Environment& environment);

// The value, if reading it runs nothing and asks nobody: a variable's, or a plain file's.
std::optional<std::string> value_at_hand(const Secret& secret, const os::Environment& environment);

}  // namespace mayfly::gateway
