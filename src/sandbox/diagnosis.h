// Turns a failure to set up a protection into its likely cause and the narrowest remedy.

#pragma once

#include <string>

#include "os/error.h"

namespace mayfly::sandbox {

// In the order in which they happen.
enum class ConfinementStep {
  namespaces,
  identity,
  id_mapped_mounts,
  mounts,
  overlay,
  proc,
  network,
  privileges,
  filter
};

// What the host says of itself. Each is the content of a setting, or empty.
struct HostSettings {
  std::string apparmor_restricts;  // kernel.apparmor_restrict_unprivileged_userns
  std::string userns_clone;        // kernel.unprivileged_userns_clone
};

std::string remedy(ConfinementStep step, int system_error, const HostSettings& host);

// `cause`, with the step's code and its remedy on this host. One that was explained stays as it is.
Failure explain(ConfinementStep step, Error cause);

}  // namespace mayfly::sandbox
