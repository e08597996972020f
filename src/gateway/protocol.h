// The conversation between a supervisor and its gateway. The supervisor begins with a Config. From
// then on the gateway asks, from this small table, and anything else ends the task:
//
//   Report    ->  Recorded, once the records are in the journal.
//   Question  ->  Answer, in any order.
//
// At Finish the gateway ends every connection, reports what is left, and exits.

#pragma once

#include <sys/types.h>

#include <variant>

#include "gateway/authority.h"
#include "gateway/proxy.h"
#include "gateway/record.h"
#include "gateway/trust.h"

namespace mayfly::gateway {

// A gateway's or an errand's end of its channel.
constexpr int channel_fd = 3;

// The hidden first arguments that turn the executable into one of those.
constexpr std::string_view gateway_argument = "__gateway";
constexpr std::string_view errand_argument = "__errand";

// The most that a gateway has unanswered.
constexpr size_t max_questions = 16;

// Its descriptors: the workbench's sockets, then a host listener for each published port.
struct Config {
  Network network;
  Secrets secrets;  // Without their sources.
  Strings placeholders;
  std::vector<Strings> known_values;  // For each secret: what its hosts may have from before.
  bool refuses_browsing = false;
  Authority authority;
  Trust trust;
  Proxies proxies;
  std::optional<uid_t> run_as;  // For a supervisor that is the host's root.

  void fields(auto& visit) {
    visit(network, secrets, placeholders, known_values, refuses_browsing, authority, trust, proxies,
          run_as);
  }
};

struct Report {
  std::vector<Record> records;

  void fields(auto& visit) { visit(records); }
};

struct Question {
  enum class Kind {
    addresses,      // Of the host `subject`.
    secret,         // The value for the variable `subject`.
    inner_sockets,  // Unconnected ones of the workbench's network, to reach a published port.
  };

  Kind kind = Kind::addresses;
  std::string subject;

  auto operator<=>(const Question&) const = default;
  void fields(auto& visit) { visit(kind, subject); }
};

struct Answer {
  Question question;
  Strings values;
  Duration lifetime{};  // For how long it need not be asked again.
  std::optional<Error> error;

  void fields(auto& visit) { visit(question, values, lifetime, error); }
};

struct Recorded {};
struct Finish {};

using FromGateway = std::variant<Report, Question, Error>;
using ToGateway = std::variant<Recorded, Answer, Finish>;

}  // namespace mayfly::gateway
