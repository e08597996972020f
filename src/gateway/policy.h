// The gateway's decisions on a connection and on a request, as pure functions.

#pragma once

#include <optional>

#include "gateway/http/message.h"
#include "gateway/protocol/traffic_record.h"
#include "gateway/protocol_sniffer.h"

namespace mayfly::gateway {

// Where a connection from the task is bound, parsed once from the address that it dialled.
struct Target {
  Endpoint destination;
  std::vector<const AllowRule*> rules;  // Empty only while a person may yet allow it.
  std::vector<size_t> secrets;          // Which of the task's are for it.

  // Nothing if no rule allows the destination.
  static std::optional<Target> of(const Endpoint& destination, const AllowRules& rules,
                                  const Secrets& secrets);

  // The rule under which a protocol other than HTTP may pass unread, or null.
  const AllowRule* open_rule() const;
  bool is_metered() const;

  // One rule with `approval` is enough, whatever its paths and methods, so that no way of spelling
  // a request gets it past under another rule.
  bool guards_writes() const;

  // Whether nothing is lost if the gateway does not read what passes inside TLS.
  bool may_be_opaque() const { return open_rule() != nullptr && secrets.empty(); }

  // One opaque rule is enough. The connection still goes where open_rule() leads.
  bool decrypts() const;
};

// Whether a request there that the rules do not permit goes to a person. Not where the spec
// has a rule of its own.
bool is_unlisted(const Network& network, const Endpoint& destination);

// Whether any connection would be decrypted, so that the task needs an authority.
bool needs_authority(const Network& network, const Secrets& secrets);

// `bytes` are those that the protocol was sniffed from.
std::optional<Denial> check_protocol(const Target& target, const SniffedProtocol& sniffed,
                                     std::string_view bytes = {});

// The same for the first bytes inside TLS that the gateway has decrypted.
std::optional<Denial> check_decrypted_protocol(const Target& target,
                                               const SniffedProtocol& sniffed);

// Why a connection failed, with the remedies. Where TLS failed, one is not to decrypt it.
std::string failure_text(const Target& target, const Error& error);

struct RequestVerdict {
  const AllowRule* rule = nullptr;  // Null if the request is denied.
  Denial denial = Denial::malformed;
  bool writes = false;
};

// Also brings the request's target and authority into the one form that the server will get.
RequestVerdict check_request(const Target& target, Head& request);

bool has_allowed_type(const AllowRule& rule, const Head& response);

}  // namespace mayfly::gateway
