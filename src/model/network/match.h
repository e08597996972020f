// Whether the rules let something pass. Rules add up: one that permits a request is enough.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/network/rules.h"

namespace mayfly {

bool is_web_port(uint16_t port);

// "*.example.com" matches every name beneath example.com, and not example.com itself.
bool host_matches(std::string_view pattern, std::string_view host);

// The rules for a destination: those that name it exactly, then the longest wildcard first.
std::vector<const AllowRule*> rules_for(const AllowRules& rules, const Endpoint& destination);

// Whether the rule permits every request that a task would gain by `asked`.
bool covers(const AllowRule& rule, const AllowRule& asked);

bool is_for(const Secret& secret, const Endpoint& destination);

// Whether the address that the rule's host resolved to may be dialled.
bool may_dial(const AllowRule& rule, std::string_view address);

// Servers differ over encoded slashes, backslashes, doubled slashes and ";parameters", so the path
// has to match however it is read. One with a dot segment, in any encoding, matches nothing.
bool path_matches(std::string_view pattern, std::string_view path);

// `content_type` is the header's value, parameters and all.
bool type_matches(std::string_view pattern, std::string_view content_type);

// A "%" that begins no escape stays.
std::string percent_decoded(std::string_view text);
std::string percent_encoded(std::string_view text, std::string_view digits = "0123456789ABCDEF");

struct RequestFacts {
  std::string_view method;
  std::string_view path;  // As sent, without the query.
  std::string_view content_type;
  bool has_query = false;
  bool has_body = false;
  bool upgrades = false;          // To a WebSocket, which carries data both ways.
  bool overrides_method = false;  // By a header such as X-HTTP-Method-Override.
};

// GET and HEAD without a body, and git's fetch.
bool is_read(const RequestFacts& request);

enum class RuleMismatch { none, path, method, access };

RuleMismatch mismatch_of(const AllowRule& rule, const RequestFacts& request);

// Whether some destination matches both.
bool overlaps(const Endpoint& pattern, const AllowRule& rule);

// Refuses an opaque rule for a host whose requests another rule or a secret needs to have read.
Result<> admit_opaque_rules(const AllowRules& rules, const Secrets& secrets);

// The flag that would allow a destination: "--allow example.com:8443".
std::string allow_flag(const Endpoint& destination);

// The one that would pass its TLS undecrypted: "--allow example.com:8443,opaque".
std::string opaque_flag(const Endpoint& destination);

}  // namespace mayfly
