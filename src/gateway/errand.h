// What the gateway cannot do for itself, and the supervisor must not wait for: looking a name up,
// fetching a secret, making sockets in the workbench's network. Each errand is a short-lived child
// of the supervisor, with the user's privileges, so it can hang or be killed without harm.

#pragma once

#include "gateway/protocol.h"
#include "os/channel.h"
#include "os/process.h"

namespace mayfly::gateway {

struct Errand {
  Question question;
  Secret secret;  // These three are for Question::Kind::secret.
  Trust trust;
  Proxies proxies;

  void fields(auto& visit) { visit(question, secret, trust, proxies); }
};

// This executable, run again. Unless it keeps the terminal, for a command that may prompt there,
// it has a session of its own, where Ctrl-C and Ctrl-Z miss it.
struct Helper {
  os::Child process;
  os::Channel channel;

  static Result<Helper> start(std::string_view argument, const os::Environment& environment,
                              bool keeps_terminal);

  // Limits the wait of the channel's next calls. False if the deadline has passed.
  bool wait_until(os::Clock::time_point deadline) const;
  void wait_as_usual() const;
};

// The whole of an errand's process: it receives an Errand and sends an Answer. For inner sockets
// or a listener, one socket of that network comes with the Errand.
int errand_main(const os::Environment& environment);

// It blocks.
Answer addresses_of(const std::string& name);

}  // namespace mayfly::gateway
