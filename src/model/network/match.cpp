#include "model/network/match.h"

#include <algorithm>
#include <cctype>

#include "model/network/address.h"

namespace mayfly {
namespace {

// Takes time in proportion to the product of the sizes, whatever the pattern.
bool glob_matches(std::string_view pattern, std::string_view text) {
  std::string reached(text.size() + 1, 0);  // Which beginnings of the text match so far.
  reached[0] = 1;
  while (!pattern.empty()) {
    const bool crosses = pattern.starts_with("**");
    if (pattern.front() == '*') {
      for (size_t at = 0; at < text.size(); ++at) {
        if (reached[at] != 0 && (crosses || text[at] != '/')) reached[at + 1] = 1;
      }
    } else {
      for (size_t at = text.size(); at > 0; --at) {
        reached[at] = text[at - 1] == pattern.front() ? reached[at - 1] : '\0';
      }
      reached[0] = 0;
    }
    pattern.remove_prefix(crosses ? 2 : 1);
  }
  return reached.back() != 0;
}

// As a server reads it that splits first and decodes afterwards.
std::string strict_reading(std::string_view path) {
  return percent_decoded(replace_all(replace_all(path, "%2f", "\x01"), "%2F", "\x01"));
}

// As a server reads it that decodes twice, takes a backslash for a slash, merges slashes and drops
// parameters.
std::string loose_reading(std::string_view path) {
  const std::string decoded = replace_all(percent_decoded(percent_decoded(path)), "\\", "/");
  std::string reading;
  for (const std::string_view segment : split(decoded, '/')) {
    reading.append("/").append(cut(segment, ';').first);
  }
  if (decoded.ends_with('/')) reading += '/';
  return reading;
}

bool can_escape(std::string_view path) {
  const std::string twice = percent_decoded(percent_decoded(path));
  const auto ends_path = [](unsigned char c) { return c < ' ' || c == '?' || c == '#'; };
  // C0 and C1 begin overlong UTF-8, which old decoders turn into dots and slashes.
  if (std::ranges::any_of(twice, ends_path) ||
      twice.find_first_of("\xc0\xc1") != std::string_view::npos ||
      percent_decoded(twice) != twice || to_lower(twice).find("%u00") != std::string_view::npos) {
    return true;
  }
  const std::string reading = loose_reading(path);
  return std::ranges::any_of(split(reading, '/'), [](std::string_view segment) {
    return trim(segment) == "." || trim(segment) == "..";
  });
}

}  // namespace

bool is_web_port(uint16_t port) {
  return port == http_port || port == https_port;
}

bool host_matches(std::string_view pattern, std::string_view host) {
  if (!pattern.starts_with("*.")) return pattern == host;
  pattern.remove_prefix(1);
  return host.size() > pattern.size() && host.ends_with(pattern);
}

std::vector<const AllowRule*> rules_for(const AllowRules& rules, const Endpoint& destination) {
  std::vector<const AllowRule*> found;
  const auto precision = [](const AllowRule* rule) {
    return rule->host.starts_with('*') ? rule->host.size() : std::string_view::npos;
  };
  for (const AllowRule& rule : rules) {
    const bool on_port =
        rule.port == 0 ? is_web_port(destination.port) : rule.port == destination.port;
    if (!on_port || !host_matches(rule.host, destination.host)) continue;
    found.insert(std::ranges::upper_bound(found, precision(&rule), std::greater(), precision),
                 &rule);
  }
  return found;
}

bool covers(const AllowRule& rule, const AllowRule& asked) {
  const bool on_port = rule.port == asked.port || (rule.port == 0 && is_web_port(asked.port));
  return on_port && host_matches(rule.host, asked.host) && !rule.provider && rule.methods.empty() &&
         rule.paths.empty() && (rule.access == Access::any || asked.access == Access::read);
}

bool is_for(const Secret& secret, const Endpoint& destination) {
  return std::ranges::any_of(secret.hosts, [&](const Endpoint& pattern) {
    return (pattern.port == 0 || pattern.port == destination.port) &&
           host_matches(pattern.host, destination.host);
  });
}

bool may_dial(const AllowRule& rule, std::string_view address) {
  if (rule.to) return true;
  const AddressScope scope = scope_of(address);
  return scope == AddressScope::global || (rule.allow_private && scope != AddressScope::special);
}

bool path_matches(std::string_view pattern, std::string_view path) {
  return !can_escape(path) && glob_matches(strict_reading(pattern), strict_reading(path)) &&
         glob_matches(percent_decoded(pattern), percent_decoded(path)) &&
         glob_matches(loose_reading(pattern), loose_reading(path));
}

bool type_matches(std::string_view pattern, std::string_view content_type) {
  return glob_matches(pattern, to_lower(trim(cut(content_type, ';').first)));
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte = text.front() == '%' && text.size() >= 3
                          ? parse_integer<uint8_t>(text.substr(1, 2), 16)
                          : std::nullopt;
    decoded += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

std::string percent_encoded(std::string_view text, std::string_view digits) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || std::string_view("-._~").find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += {'%', digits[byte / 16], digits[byte % 16]};
    }
  }
  return encoded;
}

bool is_read(const RequestFacts& request) {
  if (request.upgrades || request.overrides_method) return false;
  if (is_reading_method(request.method)) return !request.has_body;
  return request.method == "POST" && !request.has_query &&
         request.content_type == "application/x-git-upload-pack-request" &&
         request.path.ends_with("/git-upload-pack") &&
         request.path.find(';') == std::string_view::npos && !can_escape(request.path);
}

RuleMismatch mismatch_of(const AllowRule& rule, const RequestFacts& request) {
  const auto has_path = [&](const std::string& pattern) {
    return path_matches(pattern, request.path);
  };
  if (!rule.paths.empty() && std::ranges::none_of(rule.paths, has_path)) return RuleMismatch::path;
  if (!rule.methods.empty() &&
      (request.overrides_method || std::ranges::count(rule.methods, request.method) == 0)) {
    return RuleMismatch::method;
  }
  return permits_writes(rule) || is_read(request) ? RuleMismatch::none : RuleMismatch::access;
}

bool overlaps(const Endpoint& pattern, const AllowRule& rule) {
  const bool on_port = pattern.port == 0 || pattern.port == rule.port ||
                       (rule.port == 0 && is_web_port(pattern.port));
  return on_port &&
         (host_matches(pattern.host, rule.host) || host_matches(rule.host, pattern.host));
}

Result<> admit_opaque_rules(const AllowRules& rules, const Secrets& secrets) {
  for (const AllowRule& opaque : rules) {
    if (opaque.inspect) continue;
    const auto conflict = [&](const std::string& other) {
      return refuse(ErrorCode::network_bad_rule,
                    "the rule for " + opaque.host + " is opaque, but " + other +
                        " needs the gateway to read that host's requests",
                    "choose one: `,opaque` (inspect = false), or " + other);
    };
    for (const AllowRule& rule : rules) {
      // A filter beneath or above a wildcard only adds to what is allowed.
      const bool binds =
          is_metered(rule) || rule.approval || (rule.host == opaque.host && needs_inspection(rule));
      if (binds && overlaps({rule.host, rule.port}, opaque) &&
          overlaps({opaque.host, opaque.port}, rule)) {
        return conflict("the rule " + to_string(rule));
      }
    }
    const auto meets = [&](const Endpoint& pattern) { return overlaps(pattern, opaque); };
    for (const Secret& secret : secrets) {
      if (std::ranges::any_of(secret.hosts, meets)) return conflict("the secret " + secret.env);
    }
  }
  return {};
}

std::string opaque_flag(const Endpoint& destination) {
  return allow_flag(destination) + ",opaque";
}

std::string allow_flag(const Endpoint& destination) {
  const uint16_t port = is_web_port(destination.port) ? 0 : destination.port;
  return "--allow " + shell_quoted(to_string(Endpoint{destination.host, port}));
}

}  // namespace mayfly
