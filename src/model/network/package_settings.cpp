#include "model/network/package_settings.h"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <toml++/toml.h>

#include "model/network/match.h"

namespace mayfly {
namespace {

constexpr const char* npm_settings_file = "/etc/mayfly/npmrc";

// Cargo looks for this in every folder above the project.
constexpr const char* cargo_settings_file = "/.cargo/config.toml";
constexpr std::string_view cargo_default_source = "crates-io";

// Allows reading from the URL's server. Returns the URL without its credentials, or nothing if it
// is not one of HTTP.
std::string allow_registry(PackageGroup& group, std::string_view address,
                           const std::string& ca = {}) {
  const Result<Url> url = parse_url(address);
  if (!url) return {};
  const bool usual_port = url->endpoint.port == (url->tls ? https_port : http_port);
  const Endpoint server{url->endpoint.host, usual_port ? uint16_t{0} : url->endpoint.port};
  const AllowRule rule{.host = server.host,
                       .port = server.port,
                       .access = Access::read,
                       .ca = ca,
                       .allow_private = true};
  if (std::ranges::count(group.rules, rule) == 0) group.rules.push_back(rule);
  return fmt::format("{}://{}{}", url->tls ? "https" : "http", to_string(server), url->target);
}

std::string json_string(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

std::string npm_token_line(const std::string& registry, const Secrets& secrets) {
  const Endpoint server = parse_url(registry).value().endpoint;
  for (const Secret& secret : secrets) {
    if (secret.provider || !is_for(secret, server)) continue;
    return fmt::format("{}{}:_authToken=${{{}}}\n", cut(registry, ':').second,
                       registry.ends_with('/') ? "" : "/", secret.env);
  }
  return {};
}

// Copies the addresses of the tables under `section`, and how they replace one another.
void copy_cargo_section(const toml::table& config, std::string_view section, std::string_view key,
                        const std::string& ca, PackageGroup& group, toml::table& inside) {
  const toml::table* entries = config[section].as_table();
  if (entries == nullptr) return;
  toml::table copies;
  for (const auto& [name, node] : *entries) {
    const toml::node_view entry(node);
    const std::string address = entry[key].value_or("");
    const std::string scheme = address.starts_with("sparse+") ? "sparse+" : "";
    const std::string url = allow_registry(group, address.substr(scheme.size()), ca);
    toml::table copy;
    if (!url.empty()) copy.insert(key, scheme + url);
    if (const auto other = entry["replace-with"].value<std::string>())
      copy.insert("replace-with", *other);
    if (!copy.empty()) copies.insert(name, std::move(copy));
  }
  inside.insert(section, std::move(copies));
}

}  // namespace

PackageGroup npm_group(std::string_view json, const Secrets& secrets) {
  PackageGroup group;
  const auto config = nlohmann::json::parse(json, nullptr, false);
  if (!config.is_object()) return group;
  // An audit is a POST, which a group does not allow.
  std::string text = "audit=false\nfund=false\nupdate-notifier=false\n";
  for (const auto& item : config.items()) {
    const std::string& key = item.key();
    if (key != "registry" && !(key.starts_with('@') && key.ends_with(":registry"))) continue;
    const std::string url =
        allow_registry(group, json_string(config, key.c_str()), json_string(config, "cafile"));
    if (!url.empty()) text += fmt::format("{}={}\n{}", key, url, npm_token_line(url, secrets));
  }
  group.settings = {{{"NPM_CONFIG_GLOBALCONFIG", npm_settings_file}}, {{npm_settings_file, text}}};
  return group;
}

PackageGroup pip_group(std::string_view lines) {
  std::multimap<std::string_view, std::string_view> said;
  for (const std::string_view line : split(lines, '\n')) said.insert(cut(line, ' '));
  const std::string ca(said.contains("cert") ? said.find("cert")->second : "");

  PackageGroup group;
  os::Environment& variables = group.settings.variables;
  Strings extras;
  for (const auto& [key, value] : said) {
    if (key == "files") allow_registry(group, fmt::format("https://{}/", value), ca);
    const std::string url =
        key == "index" || key == "extra" ? allow_registry(group, value, ca) : "";
    if (url.empty()) continue;
    if (key == "index") variables["PIP_INDEX_URL"] = variables["UV_INDEX_URL"] = url;
    if (key == "extra") extras.push_back(url);
    // Pip passes over an index without TLS unless it is told of it by name.
    if (url.starts_with("http:"))
      variables["PIP_TRUSTED_HOST"] += parse_url(url)->endpoint.host + " ";
  }
  if (!extras.empty()) {
    variables["PIP_EXTRA_INDEX_URL"] = variables["UV_EXTRA_INDEX_URL"] = joined(extras, " ");
  }
  variables["PIP_DISABLE_PIP_VERSION_CHECK"] = "1";
  return group;
}

PackageGroup go_group(std::string_view lines) {
  const auto [proxies, rest] = cut(lines, '\n');
  PackageGroup group;
  Strings urls;
  const std::string list = replace_all(proxies, "|", ",");
  for (const std::string_view proxy : split(list, ',')) {
    // Go takes a bare name with a dot for an HTTPS server; "direct" and "off" have none.
    const bool is_bare =
        proxy.find(':') == std::string_view::npos && proxy.find('.') != std::string_view::npos;
    std::string url = allow_registry(group, (is_bare ? "https://" : "") + std::string(proxy));
    if (!url.empty()) urls.push_back(std::move(url));
  }
  if (urls.empty()) return group;

  // "off", or NAME[+KEY] [URL].
  const auto [database, address] = cut(trim(rest), ' ');
  std::string checksums(database);
  if (!address.empty()) {
    checksums += " " + allow_registry(group, address);
  } else if (database != "off") {
    allow_registry(group, fmt::format("https://{}", cut(database, '+').first));
  }
  group.settings.variables = {{"GOPROXY", joined(urls, ",")}, {"GOSUMDB", checksums}};
  return group;
}

PackageGroup apt_group(std::string_view lines) {
  PackageGroup group;
  for (const std::string_view line : split(lines, '\n')) allow_registry(group, line);
  return group;
}

PackageGroup cargo_group(std::string_view config,
                         const std::map<std::string, std::string>& indexes) {
  PackageGroup group;
  const toml::parse_result parsed = toml::parse(config);
  if (!parsed) return group;
  const toml::table& table = parsed.table();
  const std::string ca = table["http"]["cainfo"].value_or("");
  toml::table inside;
  copy_cargo_section(table, "source", "registry", ca, group, inside);
  copy_cargo_section(table, "registries", "index", ca, group, inside);
  const AllowRules configured = group.rules;
  const bool uses_default = !table["source"][cargo_default_source]["replace-with"];

  // The cache also has indexes that some repository once named, and those do not count.
  for (const auto& [host, text] : indexes) {
    const auto index = nlohmann::json::parse(text, nullptr, false);
    const Result<Url> api = parse_url(json_string(index, "api"));
    const bool is_default = uses_default && api && host.ends_with("." + api->endpoint.host) &&
                            replace_all(api->endpoint.host, ".", "-") == cargo_default_source;
    if (is_default) allow_registry(group, "https://" + host, ca);
    if (is_default || std::ranges::count(configured, host, &AllowRule::host) > 0) {
      allow_registry(group, cut(json_string(index, "dl"), '{').first, ca);
    }
  }
  std::ostringstream text;
  text << inside << '\n';
  group.settings.files[cargo_settings_file] = text.str();
  return group;
}

}  // namespace mayfly
