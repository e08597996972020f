#include "task/admission/package_groups.h"

#include <algorithm>

#include <fmt/core.h>

#include "os/dir.h"
#include "os/path.h"
#include "os/process.h"
#include "os/search_path.h"
#include "workspace/git/checkouts.h"

namespace mayfly::task {
namespace {

constexpr Duration manager_timeout = std::chrono::seconds(30);

// Pip has no command that prints the settings in force together with its defaults.
constexpr const char* pip_question = R"(
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options = create_command("install").parse_args([])[0]
print("index", options.index_url)
for url in options.extra_index_urls:
    print("extra", url)
if any(PyPI.netloc in url for url in [options.index_url, *options.extra_index_urls]):
    print("files", PyPI.file_storage_domain)
if options.cert:
    print("cert", options.cert)
)";

Failure unknown_registry(std::string_view group, std::string_view why) {
  return refuse(ErrorCode::network_group,
                fmt::format("cannot tell which hosts {} stands for: {}", group, why),
                "Set the registry in your own settings for that package manager, or allow its "
                "hosts by name, as HOST,read.");
}

Result<std::string> ask_manager(const os::Environment& environment, std::string_view group,
                                Strings arguments) {
  const std::string name = arguments.front();
  const auto program = os::find_host_program(name, environment);
  if (!program) return unknown_registry(group, name + " is not on PATH");
  arguments.front() = *program;
  os::AsyncCommand job =
      TRY(os::AsyncCommand::start({*program, std::move(arguments), environment, "/"}));
  os::Output output = TRY(job.finish(mebibyte, os::Clock::now() + manager_timeout));
  // What it printed may quote a setting with a password, so it is not repeated.
  if (!output.status.ok()) return unknown_registry(group, name + " failed to list its settings");
  return std::move(output.out);
}

Result<PackageGroup> read_cargo(const Host& host) {
  const std::string home = os::value_of(host.environment, "CARGO_HOME", host.home + "/.cargo");
  std::optional<std::string> config = TRY(os::read_file_if_present(home + "/config", mebibyte));
  if (!config) config = TRY(os::read_file_if_present(home + "/config.toml", mebibyte));
  std::map<std::string, std::string> indexes;
  if (const Result<os::Dir> cache = os::Dir::open(home + "/registry/index")) {
    for (const std::string& name : TRY(cache->list())) {
      if (const Result<std::string> text = cache->read_file(name + "/config.json", mebibyte)) {
        indexes[name.substr(0, name.rfind('-'))] = *text;
      }
    }
  }
  return cargo_group(config.value_or(""), indexes);
}

Result<PackageGroup> read_group(const Host& host, const std::string& root, const std::string& group,
                                const Secrets& secrets) {
  const os::Environment environment = without_the_repository(host.environment, root);
  const auto ask = [&](Strings arguments) {
    return ask_manager(environment, group, std::move(arguments));
  };
  if (group == "@npm") return npm_group(TRY(ask({"npm", "config", "list", "--json"})), secrets);
  if (group == "@pip") return pip_group(TRY(ask({"python3", "-c", pip_question})));
  if (group == "@go") return go_group(TRY(ask({"go", "env", "GOPROXY", "GOSUMDB"})));
  if (group == "@cargo") return read_cargo(host);
  return apt_group(
      TRY(ask({"apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"})));
}

}  // namespace

os::Environment without_the_repository(os::Environment environment, const std::string& root) {
  environment = workspace::without_repository_code(std::move(environment), root);
  // `npm run` hands a project's .npmrc down as variables.
  if (environment.contains("npm_lifecycle_event")) {
    std::erase_if(environment,
                  [](const auto& one) { return one.first.starts_with("npm_config_"); });
  }
  environment["GOTOOLCHAIN"] = "local";
  return environment;
}

Result<std::string> list_apt_sources(const Host& host, const std::string& root) {
  return ask_manager(without_the_repository(host.environment, root), "@apt",
                     {"apt-get", "indextargets", "--no-release-info", "--format",
                      "$(REPO_URI) $(COMPONENT)", "Created-By: Packages"});
}

Result<PackageSettings> expand_groups(const Host& host, const std::string& root, Network& network,
                                      const Secrets& secrets) {
  PackageSettings settings;
  AllowRules rules;
  for (const AllowRule& rule : network.allow) {
    if (!is_group(rule)) {
      rules.push_back(rule);
      continue;
    }
    PackageGroup group = TRY(read_group(host, root, rule.host, secrets));
    if (group.rules.empty()) return unknown_registry(rule.host, "your settings name no registry");
    for (AllowRule& registry : group.rules) {
      TRY(validate(registry));
      rules.push_back(std::move(registry));
    }
    settings.variables.merge(group.settings.variables);
    settings.files.merge(group.settings.files);
  }
  network.allow = std::move(rules);
  return settings;
}

}  // namespace mayfly::task
