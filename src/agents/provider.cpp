#include "agents/provider.h"

#include <algorithm>

#include <fmt/core.h>

#include "model/network_address.h"

namespace mayfly::agents {
namespace {

// People paste the URL that an SDK wants, which ends in the API's version.
std::string path_prefix(std::string_view target, const Login& login) {
  while (target.ends_with('/')) target.remove_suffix(1);
  const std::string& path = login.paths.front();
  const std::string version = path.substr(0, path.find('/', 1));
  if (target.ends_with(version)) target.remove_suffix(version.size());
  return std::string(target);
}

Result<Url> read_base_url(const std::string& text, std::string_view origin) {
  Result<Url> url = parse_url(text);
  if (url && url->userinfo.empty() &&
      url->target.find_first_of("?#*\"'\\{} ") == std::string::npos) {
    return url;
  }
  // It is not repeated, since it may hold a password.
  return refuse("agent.base_url",
                fmt::format("{} is not an http or https URL without a password or query", origin),
                "Write the provider's origin, such as https://llm.example.com or "
                "http://127.0.0.1:11434.");
}

Result<Connection> route(const Login& login, const Url& outside) {
  const Url usual = TRY(parse_url(login.url));
  const std::string& host = outside.endpoint.host;
  const bool is_direct = outside.tls && host != "localhost" && !is_address(host);
  const Url& inside = is_direct ? outside : usual;

  AllowRule rule{.host = inside.endpoint.host, .port = inside.endpoint.port, .methods = {"POST"}};
  rule.provider = true;
  rule.allow_private = outside.endpoint != usual.endpoint;
  if (!is_direct) {
    rule.to = rule.server_name = outside.endpoint;
    rule.transport = outside.tls ? Transport::tls : Transport::plain;
  }
  const std::string prefix = path_prefix(outside.target, login);
  for (const std::string& path : login.paths) rule.paths.push_back(prefix + path);
  TRY(validate(rule));
  Strings unneeded;
  for (const std::string& path : login.unneeded) unneeded.push_back(prefix + path);

  Endpoint named = inside.endpoint;
  if (named.port == (inside.tls ? https_port : http_port)) named.port = 0;
  return Connection{login,
                    {.rule = std::move(rule), .unneeded = std::move(unneeded)},
                    fmt::format("http{}://{}{}", inside.tls ? "s" : "", to_string(named), prefix)};
}

// The provider's key is left out of the refused composition, so it may go nowhere else.
Result<> check_declared_hosts(const Spec& spec, const std::string& name, const Strings& provider) {
  for (const Secret& secret : spec.secrets) {
    for (const Endpoint& host : secret.hosts) {
      if (secret.env != name || std::ranges::count(provider, host.host) > 0) continue;
      return refuse("agent.key",
                    fmt::format("{} is the agent's key, and a secret sends it to {} as well", name,
                                to_string(host)),
                    fmt::format("Give that secret the host {}, or another variable.", provider[0]));
    }
  }
  return {};
}

Failure no_key(const Preset& preset, const Strings& accepted, const std::string& model) {
  if (!accepted.empty()) {
    return refuse("agent.no_key",
                  fmt::format("{} needs a key: set {}", preset.title, joined(accepted, " or ")),
                  "The key stays outside the workbench. The agent's own saved login is never used. "
                  "For a server that asks for no key, set any value.");
  }
  Strings kinds;
  for (const Login& login : preset.logins) kinds.push_back(login.models + "NAME");
  return refuse("agent.model", fmt::format("{} has no provider for {}", preset.title, model),
                fmt::format("Write the model as {}.", joined(kinds, " or ")));
}

}  // namespace

Result<Url> provider_url(const Login& login, const Spec& spec, const os::Environment& environment) {
  if (!spec.agent.base_url.empty()) return read_base_url(spec.agent.base_url, "agent.base_url");
  const std::string set = os::value_of(environment, login.url_variable);
  return set.empty() ? read_base_url(login.url, "the preset's url")
                     : read_base_url(set, "$" + login.url_variable);
}

std::optional<Secret> find_key(const Login& login, const Spec& spec,
                               const os::Environment& environment) {
  for (const std::string& name : login.variables) {
    const auto declared = std::ranges::find(spec.secrets, name, &Secret::env);
    if (declared != spec.secrets.end()) return *declared;
    if (trim(os::value_of(environment, name)).empty()) continue;
    return Secret{name, StoredSecret{StoredSecret::Kind::variable, name}};
  }
  return std::nullopt;
}

Result<Connection> connect_by(const Login& login, const Url& url, std::optional<Secret> key,
                              const Spec& spec) {
  Connection connection = TRY(route(login, url));
  if (!key) return connection;
  const AllowRule& rule = connection.provider.rule;
  TRY(check_declared_hosts(spec, key->env, {rule.host, url.endpoint.host}));
  key->hosts = {{rule.host, rule.port}};
  key->provider = true;
  key->placeholder_prefix = login.prefix;
  connection.provider.key = std::move(*key);
  return connection;
}

Result<std::optional<Connection>> choose_connection(const Preset& preset, const Spec& spec,
                                                    const os::Environment& environment) {
  if (preset.logins.empty()) return std::optional<Connection>();
  const std::string& model = spec.agent.model;
  Strings accepted;
  for (const Login& login : preset.logins) {
    if (!model.empty() && !model.starts_with(login.models)) continue;
    accepted.insert(accepted.end(), login.variables.begin(), login.variables.end());
    std::optional<Secret> key = find_key(login, spec, environment);
    if (!key) continue;

    const Url url = TRY(provider_url(login, spec, environment));
    return std::optional(TRY(connect_by(login, url, std::move(key), spec)));
  }
  return no_key(preset, accepted, model);
}

}  // namespace mayfly::agents
