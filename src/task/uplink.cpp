#include "task/uplink.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "gateway/screen.h"
#include "os/socket.h"
#include "store/serving.h"
#include "task/traffic.h"

namespace mayfly::task {
namespace {

constexpr const char* bundle_file = "/etc/mayfly/ca-bundle.pem";
constexpr const char* extras_file = "/etc/mayfly/ca-extra.pem";
constexpr const char* java_file = "/etc/ssl/certs/java/cacerts";
constexpr size_t max_notices = 1000;

// A denial costs the task nothing, so it could fill the disk with them.
constexpr int64_t max_journaled_denials = 10'000;

// Each replaces a program's own list of authorities, so it names the whole bundle.
constexpr auto bundle_variables = std::to_array<const char*>(
    {"SSL_CERT_FILE", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
     "COMPOSER_CAFILE", "CURL_CA_BUNDLE", "DENO_CERT", "GIT_SSL_CAINFO",
     "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "HEX_CACERTS_PATH", "HTTPLIB2_CA_CERTS",
     "NIX_SSL_CERT_FILE", "PERL_LWP_SSL_CA_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE"});

// Where Chromium, Chrome and Playwright's Chrome for Testing look for policies.
constexpr auto chromium_policy_files = std::to_array<const char*>(
    {"/etc/chromium/policies/managed/mayfly.json", "/etc/opt/chrome/policies/managed/mayfly.json",
     "/etc/opt/chrome_for_testing/policies/managed/mayfly.json"});

void append(Strings& list, const Strings& more) {
  list.insert(list.end(), more.begin(), more.end());
}

bool is_expected_denial(const Spec& spec, const gateway::Record& traffic) {
  const std::optional<Provider>& provider = spec.agent.provider;
  return provider && traffic.kind == gateway::Record::Kind::denied &&
         traffic.destination.host == provider->rule.host &&
         std::ranges::count(provider->unneeded, traffic.path) > 0;
}

// True if it has added the note.
bool note_missing_key(const Spec& spec, const gateway::Record& traffic, Strings& notes) {
  const std::optional<Provider>& provider = spec.agent.provider;
  if (!provider || !provider->key.env.empty() || traffic.destination.host != provider->rule.host ||
      (traffic.status != 401 && traffic.status != 403)) {
    return false;
  }
  const std::string note =
      "The model's server refused a request. It gets no key without --key VAR.";
  if (std::ranges::count(notes, note) > 0) return false;
  notes.push_back(note);
  return true;
}

}  // namespace

Result<> Uplink::furnish(sandbox::Blueprint& blueprint, os::Environment& variables) {
  Network& network = config_.network = reach_.network;
  if (network.unlisted == Unlisted::ask) {
    for (const AllowRule& rule : TRY(approved_rules(task_.record))) network.allow.push_back(rule);
  }
  blueprint.network = TRY(layout_of(network));
  blueprint.files.push_back(
      {"/etc/resolv.conf",
       fmt::format("# Only allowed names exist here. {} says what was denied, and why.\n"
                   "nameserver {}\n",
                   sandbox::network_log, name_server_address)});
  variables["MAYFLY_NETWORK_LOG"] = sandbox::network_log;

  for (const Secret& secret : reach_.secrets) {
    config_.secrets.push_back({.env = secret.env,
                               .hosts = secret.hosts,
                               .approval = secret.approval,
                               .provider = secret.provider});
    config_.placeholders.push_back(variables[secret.env] = task_.vault.placeholder_for(secret));
  }
  if (!network.leads_out()) return {};
  config_.proxies = TRY(gateway::Proxies::of_host(task_.host.environment));
  return load_trust(blueprint, variables);
}

// Inside, programs meet the task's authority where the gateway decrypts, and the user's where it
// does not.
Result<> Uplink::load_trust(sandbox::Blueprint& blueprint, os::Environment& variables) {
  gateway::Trust& trust = config_.trust = TRY(gateway::Trust::of_host(task_.host.environment));
  TRY(trust.add_files(reach_.network.allow, reach_.secrets));
  Strings extras = trust.user;
  for (const auto& [path, certificates] : trust.files) append(extras, certificates);
  if (gateway::needs_authority(reach_.network, reach_.secrets)) {
    config_.authority = TRY(task_.vault.authority());
    extras.push_back(config_.authority.certificate);
  }
  const bool has_image = task_.spec.environment.image.has_value();  // It may have no bundle.
  if (extras.empty() && !has_image) return {};

  Strings all = extras;
  append(all, trust.system);
  const std::string bundle = gateway::pem_bundle(all);
  blueprint.files.push_back({bundle_file, bundle});
  blueprint.files.push_back({extras_file, gateway::pem_bundle(extras)});
  blueprint.files.push_back({java_file, gateway::java_trust_store(all)});
  for (const char* path : chromium_policy_files) {
    blueprint.files.push_back({path, gateway::chromium_policy(extras)});
  }
  for (const std::string_view path : gateway::system_bundles) {
    const std::string name(path);
    if (has_image || ::access(name.c_str(), F_OK) == 0) blueprint.files.push_back({name, bundle});
  }
  const auto set = [&](const char* name, const char* file) {
    if (!task_.spec.environment.env.contains(name)) variables[name] = file;
  };
  for (const char* name : bundle_variables) set(name, bundle_file);
  set("NODE_EXTRA_CA_CERTS", extras_file);
  std::string& java_options = variables["JAVA_TOOL_OPTIONS"];
  java_options = trim(fmt::format("-Djavax.net.ssl.trustStore={} {}", java_file, java_options));
  return {};
}

Result<> Uplink::connect(sandbox::NetworkEnds ends) {
  notices_ = std::move(ends.log);
  config_.run_as = ends.run_as;
  TRY(meter_.configure(config_));
  TRY(publish(ends.sockets));
  keeper_.emplace(
      std::move(config_), reach_.secrets, task_.vault, task_.host.environment,
      [this](const gateway::Report& report) { return record(report); },
      [this](const Endpoint& server, const Strings& addresses) {
        return store::may_be_a_server(task_.store.home(), server.host, server.port, addresses);
      },
      meter_, pleas_);
  return keeper_->watch(std::move(ends.sockets));
}

Result<> Uplink::publish(std::vector<os::Fd>& sockets) {
  std::vector<Event> events;
  for (const uint16_t port : reach_.network.publish) {
    sockets.push_back(TRY(os::bind_socket(SOCK_STREAM, "127.0.0.1", 0)));
    const uint16_t host_port = TRY(os::SocketAddress::local(sockets.back().get())).port();
    task_.record.published.push_back({port, host_port});
    events.push_back(
        {"network.published", {{"port", int64_t{port}}, {"host_port", int64_t{host_port}}}});
    task_.announce(fmt::format("port {} is published at 127.0.0.1:{}", port, host_port));
  }
  return events.empty() ? Result<>() : task_.save(events);
}

Result<> Uplink::finish() {
  Result<> finished = keeper_->finish();
  if (Result<> charged = meter_.finish(); finished) finished = std::move(charged);
  close_tally(task_.record);
  task_.record.published.clear();
  if (!finished || denials_ <= max_journaled_denials) return finished;
  return task_.save({{"network.denials_left_out", {{"count", denials_ - max_journaled_denials}}}});
}

Result<> Uplink::record(const gateway::Report& report) {
  std::vector<Event> events;
  events.reserve(report.records.size());
  bool changed = meter_.count(report);
  for (const gateway::Record& one : report.records) {
    if (one.kind != gateway::Record::Kind::denied || one.reached ||
        ++denials_ <= max_journaled_denials) {
      events.push_back(traffic_event(one));
    }
    if (is_expected_denial(task_.spec, one)) continue;
    changed = tally(task_.record, reach_, one) || changed;
    changed = note_missing_key(task_.spec, one, task_.record.notes) || changed;
    tell_task(one);
  }
  return changed ? task_.save(events) : task_.store.append(task_.record.id, events);
}

// A name that does not resolve, or a connection that is reset, cannot carry its reason.
void Uplink::tell_task(const gateway::Record& traffic) {
  const bool is_denied = traffic.kind == gateway::Record::Kind::denied;
  if ((!is_denied && traffic.failure.empty()) || told_.size() >= max_notices) return;
  std::string line =
      is_denied
          ? gateway::explanation_of(traffic)
          : printable(fmt::format("failed {}: {}", gateway::subject_of(traffic), traffic.failure));
  if (is_denied && task_.ask_for_host && is_askable(traffic.destination.host) &&
      (traffic.denial == gateway::Denial::port || traffic.denial == gateway::Denial::not_http)) {
    line += fmt::format(", or you can ask: mayfly task ask {}", to_string(traffic.destination));
  }
  // The file is the task's, which may have made it unwritable.
  if (told_.insert(line).second) (void)os::write_all(notices_.get(), line + "\n", "a notice");
}

}  // namespace mayfly::task
