// The agent's way to its model: one rule for the provider's inference paths, and the key as a
// secret.
//
// An https provider with a name is reached by that name. Any other, such as a server on this
// machine, appears inside under the preset's usual URL, and the gateway leads that to it. So the
// agent always sees TLS and a name, which some insist on, and localhost stays the task's own.

#pragma once

#include "agents/preset.h"
#include "model/spec.h"

namespace mayfly::agents {

struct Connection {
  Login login;
  Provider provider;
  std::string base_url;  // As the agent reaches it, without a final slash.
};

// The spec's, the user's shell's, or else the login's own.
Result<Url> provider_url(const Login& login, const Spec& spec, const os::Environment& environment);

// The key, with the hosts that the user declared it for, if any.
std::optional<Secret> find_key(const Login& login, const Spec& spec,
                               const os::Environment& environment);

Result<Connection> connect_by(const Login& login, const Url& url, std::optional<Secret> key,
                              const Spec& spec);

// By the first login that suits the model and has a key: in `environment`, or as a [[secret]] of
// the spec's. Nothing if the preset has no logins.
Result<std::optional<Connection>> choose_connection(const Preset& preset, const Spec& spec,
                                                    const os::Environment& environment);

}  // namespace mayfly::agents
