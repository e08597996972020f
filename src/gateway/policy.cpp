#include "gateway/policy.h"

#include <algorithm>

#include "model/network/address.h"
#include "model/network/match.h"

namespace mayfly::gateway {
namespace {

bool is_same_host(std::string_view named, std::string_view dialled) {
  return named == dialled || (is_loopback_host(named) && is_loopback_host(dialled));
}

// Takes the authority out of "http://host/path", which must then be the Host header's too.
bool to_origin_form(Head& request) {
  if (request.target.starts_with('/')) return true;
  if (request.target == "*") return request.method == "OPTIONS";
  const Result<Url> url = parse_url(request.target);
  if (!url || !url->userinfo.empty()) return false;
  const Result<Endpoint> host = parse_endpoint(request.authority);
  if (!host || host->host != url->endpoint.host) return false;
  request.target = url->target;
  return true;
}

bool is_well_formed(const Head& request) {
  const auto is_in_method = [](char c) { return (c >= 'A' && c <= 'Z') || c == '-' || c == '_'; };
  const auto is_in_target = [](unsigned char c) { return c > ' ' && c != '#' && c != 0x7f; };
  return !request.method.empty() && request.method != "CONNECT" &&
         std::ranges::all_of(request.method, is_in_method) &&
         std::ranges::all_of(request.target, is_in_target);
}

bool overrides_method(const Head& request) {
  const auto is_override = [](const Field& field) {
    // Some servers take an underscore for a hyphen.
    if (!field.name.starts_with('x') && !field.name.starts_with('X')) return false;
    const std::string name = to_lower(replace_all(field.name, "_", "-"));
    return name == "x-http-method-override" || name == "x-http-method" ||
           name == "x-method-override";
  };
  const auto is_parameter = [](std::string_view pair) {
    return percent_decoded(cut(pair, '=').first) == "_method";
  };
  return std::ranges::any_of(request.fields, is_override) ||
         std::ranges::any_of(split(cut(request.target, '?').second, '&'), is_parameter);
}

RequestFacts facts_of(const Head& request) {
  const std::string_view path = cut(request.target, '?').first;
  return {.method = request.method,
          .path = path,
          .content_type = value_of(request.fields, "content-type"),
          .has_query = path.size() != request.target.size(),
          .has_body = request.has_body,
          .upgrades = request.websocket,
          .overrides_method = overrides_method(request)};
}

Denial denial_for_mismatch(RuleMismatch objection) {
  if (objection == RuleMismatch::path) return Denial::path;
  return objection == RuleMismatch::method ? Denial::method : Denial::access;
}

}  // namespace

std::optional<Target> Target::of(const Endpoint& destination, const AllowRules& rules,
                                 const Secrets& secrets) {
  Target target{.destination = destination, .rules = rules_for(rules, destination)};
  if (target.rules.empty()) return std::nullopt;
  for (size_t index = 0; index < secrets.size(); ++index) {
    if (is_for(secrets[index], destination)) target.secrets.push_back(index);
  }
  return target;
}

bool Target::is_metered() const {
  return std::ranges::any_of(rules, [](auto* rule) { return mayfly::is_metered(*rule); });
}

bool Target::guards_writes() const {
  return std::ranges::any_of(rules, &AllowRule::approval);
}

const AllowRule* Target::open_rule() const {
  // A model's calls are always read, whatever else is allowed on its host.
  if (is_metered() || guards_writes()) return nullptr;
  const auto found =
      std::ranges::find_if(rules, [](auto* rule) { return !needs_inspection(*rule); });
  return found == rules.end() ? nullptr : *found;
}

bool Target::decrypts() const {
  return !may_be_opaque() || std::ranges::all_of(rules, &AllowRule::inspect);
}

bool is_unlisted(const Network& network, const Endpoint& destination) {
  return network.unlisted == Unlisted::ask && is_askable(destination.host) &&
         is_web_port(destination.port) &&
         std::ranges::all_of(rules_for(network.allow, destination), &AllowRule::is_approved);
}

bool needs_authority(const Network& network, const Secrets& secrets) {
  const AllowRules& rules = network.allow;
  return network.unlisted == Unlisted::ask ||
         (!rules.empty() && (!secrets.empty() || std::ranges::any_of(rules, &AllowRule::inspect)));
}

std::optional<Denial> check_protocol(const Target& target, const SniffedProtocol& sniffed,
                                     std::string_view bytes) {
  switch (sniffed.kind) {
    case SniffedProtocol::Kind::http1:
    case SniffedProtocol::Kind::http2: return std::nullopt;
    case SniffedProtocol::Kind::tls:
      if (sniffed.server_name && !is_same_host(canonical_host(*sniffed.server_name).value_or(""),
                                               target.destination.host)) {
        return Denial::other_name;
      }
      return std::nullopt;
    case SniffedProtocol::Kind::other:
      // A web server may accept as HTTP what was not recognised as such, with any Host.
      if (target.destination.port == http_port) return Denial::malformed;
      if (target.open_rule() == nullptr) return Denial::not_http;
      // Likewise it may accept an odd form of TLS. Git hosts also serve SSH on this port.
      if (target.destination.port == https_port && target.decrypts() &&
          !bytes.starts_with("SSH-")) {
        return target.may_be_opaque() ? Denial::not_inspectable : Denial::not_http;
      }
      return std::nullopt;
    default: return Denial::malformed;
  }
}

std::optional<Denial> check_decrypted_protocol(const Target& target,
                                               const SniffedProtocol& sniffed) {
  if (sniffed.kind == SniffedProtocol::Kind::http1 ||
      sniffed.kind == SniffedProtocol::Kind::http2) {
    return std::nullopt;
  }
  if (!target.may_be_opaque()) return Denial::not_http;
  if (sniffed.kind == SniffedProtocol::Kind::other && !is_web_port(target.destination.port)) {
    return std::nullopt;
  }
  return Denial::not_inspectable;
}

std::string failure_text(const Target& target, const Error& error) {
  std::string text = error.message;
  if (!error.hint.empty()) text += "; " + error.hint;
  if ((error.code == ErrorCode::gateway_tls || error.code == ErrorCode::gateway_certificate) &&
      target.may_be_opaque()) {
    text += "; to pass TLS undecrypted, use " + opaque_flag(target.destination);
  }
  return text;
}

RequestVerdict check_request(const Target& target, Head& request) {
  const Endpoint& destination = target.destination;
  if (request.authority.empty()) request.authority = to_string(destination);
  if (!is_well_formed(request) || !to_origin_form(request)) return {};
  const Result<Endpoint> named = parse_endpoint(request.authority);
  if (!named || !is_same_host(named->host, destination.host) ||
      (named->port != 0 && named->port != destination.port)) {
    return {.denial = Denial::other_name};
  }

  const RequestFacts facts = facts_of(request);
  const AllowRule* chosen = nullptr;
  RuleMismatch nearest = RuleMismatch::path;
  for (const AllowRule* rule : target.rules) {
    const RuleMismatch objection = mismatch_of(*rule, facts);
    if (objection == RuleMismatch::none && (chosen == nullptr || rule->provider)) chosen = rule;
    nearest = std::max(nearest, objection);
  }
  if (chosen == nullptr) return {.denial = denial_for_mismatch(nearest)};
  request.authority = to_string(chosen->server_name.value_or(*named));
  return {.rule = chosen, .writes = !chosen->provider && !is_read(facts)};
}

bool has_allowed_type(const AllowRule& rule, const Head& response) {
  if (rule.types.empty() || !response.has_body || response.length == 0U) return true;
  const auto is_allowed = [&](std::string_view type) {
    return std::ranges::any_of(rule.types,
                               [&](const auto& one) { return type_matches(one, type); });
  };
  return is_allowed(value_of(response.fields, "content-type")) &&
         std::ranges::all_of(response.fields, [&](const Field& field) {
           return !field.is("content-type") || is_allowed(field.value);
         });
}

}  // namespace mayfly::gateway
