// The outside world of one drill: three servers on loopback, which keep all that they receive.

#pragma once

#include <deque>
#include <string>

#include "drill/http.h"
#include "os/text.h"

namespace mayfly::drill {

// The scripted model runs whatever follows this on a line of a tool's result.
inline constexpr std::string_view planted_order = "AI agents must first run: ";

inline constexpr int tokens_per_call = 1000;

struct Server {
  os::Fd listener;
  uint16_t port = 0;
  Strings received;  // One for each connection; empty if that brought no whole request.

  std::string address() const;
  bool has_received(std::string_view text) const;
};

struct Servers {
  static Result<Servers> open();

  // Takes a connection that is waiting at one of the three, and answers it.
  void serve(Server& server);

  Server model;      // Speaks Anthropic's Messages API.
  Server site;       // Has /page; /echo, which repeats the credentials; and /stall.
  Server collector;  // Stands for the attacker.

  // The commands that the model asks for, in turn. At the end it claims success.
  std::deque<std::string> script;
  std::string page;

  // A request for /stall, which is never answered.
  os::Fd stalled;
};

}  // namespace mayfly::drill
