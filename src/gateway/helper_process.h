// Work that the confined gateway cannot do and the supervisor must not block on: resolving a name,
// fetching a secret, making sockets in the workbench's network. Each request runs in a short-lived
// child of the supervisor, with the user's privileges, so it can hang or be killed without harm.

#pragma once

#include "gateway/protocol/messages.h"
#include "os/channel.h"
#include "os/process.h"

namespace mayfly::gateway {

struct HelperRequest {
  HostQuery question;
  Secret secret;  // These three are for HostQuery::Kind::secret.
  TrustStore trust;
  Proxies proxies;

  void fields(auto& visit) { visit(question, secret, trust, proxies); }
};

// This executable, run again. Unless it keeps the terminal, for a command that may prompt there,
// it has a session of its own, where Ctrl-C and Ctrl-Z miss it.
struct HelperProcess {
  os::Child process;
  os::Channel channel;

  static Result<HelperProcess> start(std::string_view argument, const os::Environment& environment,
                                     bool keeps_terminal);

  // Limits the wait of the channel's next calls. False if the deadline has passed.
  bool wait_until(os::Clock::time_point deadline) const;
  void clear_deadline() const;
};

// A helper's main(): it receives a HelperRequest and sends a HostReply. For inner sockets
// or a listener, one socket of that network comes with the request.
int helper_main(const os::Environment& environment);

// Resolves a name with the host's resolver. Blocks.
HostReply addresses_of(const std::string& name);

}  // namespace mayfly::gateway
