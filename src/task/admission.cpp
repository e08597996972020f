#include "task/admission.h"

#include <set>

#include <fmt/core.h>

#include "os/path.h"
#include "task/carry.h"
#include "task/escalation.h"
#include "task/exposure.h"
#include "task/gating.h"
#include "task/gvisor.h"
#include "task/image.h"
#include "task/reach.h"
#include "task/restrictions.h"
#include "task/tool_grants.h"
#include "task/travel.h"

namespace mayfly::task {
namespace {

constexpr const char* command_key = "agent.command";

std::string config_file(const Host& host) {
  return host.config + "/config.toml";
}

// A clone chooses what its links lead to, so a spec is the repository's if it is reached through
// any part of the checkout.
bool is_in_repository(const std::string& file, const std::string& root) {
  for (std::string path = file; path != "/"; path = std::string(os::parent_of(path))) {
    if (os::is_within(os::real_path(path).value_or(path), root)) return true;
  }
  return false;
}

Result<std::optional<std::string>> read_spec(const std::string& path) {
  Result<std::optional<std::string>> text = os::read_file_if_present(path, max_spec_size);
  if (text) return text;
  return refuse(text.error().code == "too_large" ? "spec.too_large" : "spec.unreadable",
                text.error().message, "A spec is a TOML file of at most 1 MiB.");
}

// Takes the agent out of the spec, so that what the next layer sets of it can be told apart.
AgentSpec lift_agent(Spec& spec) {
  return std::exchange(spec.agent, {.retries = spec.agent.retries});
}

Result<> settle_agent(Spec& spec, AgentSpec beneath, std::string_view layer) {
  const AgentSpec& set = spec.agent;
  if (!set.command.empty() && !(set.preset.empty() && set.model.empty() && set.base_url.empty())) {
    return refuse("spec.invalid",
                  fmt::format("{} has a command as well as an agent, a model or a base_url", layer),
                  "Keep one. The objective comes before any `--`; other arguments go in a preset.");
  }
  spec.agent = agent_over(std::move(beneath), spec.agent);
  return {};
}

Result<std::vector<Grant>> lay_text(Spec& spec, const SpecLayer& file) {
  AgentSpec beneath = lift_agent(spec);
  std::vector<Grant> grants = TRY(apply_spec_file(spec, file.values.at(0), file.source));
  TRY(settle_agent(spec, std::move(beneath), file.source.name));
  return grants;
}

// Those among `layers`, which count as one.
Result<> lay_flags(Spec& spec, const std::vector<SpecLayer>& layers) {
  AgentSpec beneath = lift_agent(spec);
  bool is_driven = false;
  for (const SpecLayer& flag : layers) {
    if (flag.key == command_key) {
      spec.agent.command = flag.values;
    } else if (flag.key == driven_key) {
      is_driven = true;
    } else if (flag.source.is_flag) {
      TRY(apply_spec_flag(spec, flag.key, flag.values, flag.source));
    }
  }
  TRY(settle_agent(spec, std::move(beneath), "the command line"));
  if (is_driven) spec.agent = {.retries = spec.agent.retries, .is_driven = true};
  return {};
}

// Returns the file's grants, or nothing if there is no such file.
Result<std::optional<std::vector<Grant>>> lay_file(const Host& host, const std::string& path,
                                                   Proposal& proposal) {
  const std::optional<std::string> text = TRY(read_spec(path));
  if (!text) return std::optional<std::vector<Grant>>();
  proposal.spec_files.push_back(path);
  proposal.layers.push_back({{path, std::string(os::parent_of(path)), host.home}, "", {*text}});
  return std::optional(TRY(lay_text(proposal.spec, proposal.layers.back())));
}

Result<> add_text_layer(SpecLayer layer, Proposal& proposal) {
  TRY(lay_text(proposal.spec, layer));
  proposal.layers.push_back(std::move(layer));
  return {};
}

// Another spec takes the place of the repository's own, but not of what that keeps from tasks.
Result<> inherit_restrictions(const Host& host, const std::string& own_file, Proposal& proposal) {
  const std::optional<std::string> text = TRY(read_spec(own_file));
  if (!text) return {};
  const SpecLayer own{{own_file, proposal.repository.root, host.home}, "", {*text}};
  std::optional<SpecLayer> kept = TRY(inherited_restrictions(proposal.spec, own));
  if (!kept) return {};
  proposal.spec_files.push_back(own_file);
  return add_text_layer(std::move(*kept), proposal);
}

Result<> check_inputs(const Host& host, const Proposal& proposal) {
  std::set<std::string_view> names;
  for (const std::string& path : proposal.spec.inputs) {
    TRY(check_exposure(host, proposal.repository.root, path, Exposure::input));
    if (names.insert(os::name_of(path)).second) continue;
    return refuse("spec.invalid", fmt::format("two inputs are called {}", os::name_of(path)),
                  "Each appears in $MAYFLY_IN under its own name; rename one.");
  }
  return {};
}

}  // namespace

Result<Proposal> propose(const Host& host, const Request& request) {
  Proposal proposal{TRY(workspace::Repository::discover(host.environment, host.directory))};
  const std::string& root = proposal.repository.root;
  TRY(lay_file(host, config_file(host), proposal));

  const std::string own_file = os::join(root, "mayfly.toml");
  const std::string file =
      request.spec_file.empty() ? own_file : os::absolute(request.spec_file, host.directory);
  std::optional<std::vector<Grant>> grants = TRY(lay_file(host, file, proposal));
  if (!grants && !request.spec_file.empty()) {
    return refuse("spec.unreadable", fmt::format("there is no spec {}", file),
                  "Check the path. `mayfly init` writes a spec to start from.");
  }
  if (grants && is_in_repository(file, root)) proposal.trust = {file, std::move(*grants)};
  proposal.trust.digest = grants_digest(proposal.trust.grants);
  if (file != own_file) TRY(inherit_restrictions(host, own_file, proposal));

  for (const Flag& flag : request.flags) proposal.layers.push_back(layer_of(host, flag));
  if (!request.command.empty()) {
    proposal.layers.push_back(layer_of(host, {"--", command_key, request.command}));
  }
  TRY(lay_flags(proposal.spec, proposal.layers));
  return proposal;
}

Result<Proposal> propose_by_config(const Host& host) {
  Proposal proposal;
  TRY(lay_file(host, config_file(host), proposal));
  return proposal;
}

SpecLayer layer_of(const Host& host, const Flag& flag) {
  return {{flag.name, host.directory, host.home, true}, flag.key, flag.values};
}

Result<std::optional<SpecLayer>> newer_prices(const Host& host, const Spec& spec) {
  if (!spec.budget.cost) return std::optional<SpecLayer>();
  const Proposal config = TRY(propose_by_config(host));
  std::string text;
  for (const auto& [name, price] : config.spec.prices) {
    if (spec.prices.contains(name)) continue;
    text +=
        fmt::format("[prices.{}]\ninput = {:e}\noutput = {:e}\ncached = {:e}\ncache_write = {:e}\n",
                    toml_quoted(name), price.input, price.output,
                    price.cached.value_or(price.input), price.cache_write.value_or(price.input));
  }
  if (text.empty()) return std::optional<SpecLayer>();
  return std::optional(SpecLayer{config.layers.front().source, "", {text}});
}

Result<Spec> compose_spec(const std::vector<SpecLayer>& layers) {
  Spec spec;
  for (const SpecLayer& layer : layers) {
    if (!layer.source.is_flag) TRY(lay_text(spec, layer));
  }
  TRY(lay_flags(spec, layers));
  return spec;
}

Result<bool> is_trusted(store::Store& store, const Proposal& proposal, const std::string& digest) {
  if (proposal.trust.grants.empty()) return true;
  if (!digest.empty()) return digest == proposal.trust.digest;
  return store.is_trusted(proposal.repository.root, proposal.trust.digest);
}

Failure untrusted(const Proposal& proposal, const std::string& digest) {
  Strings grants;
  for (const Grant& grant : proposal.trust.grants) {
    grants.push_back(fmt::format("{} = {}", grant.key, shortened(grant.value, 200)));
  }
  return refuse(
      "spec.untrusted",
      fmt::format("{} lies in the repository and widens the task{}: {}", proposal.trust.file,
                  digest.empty() ? "" : " in ways that --trust does not match",
                  joined(grants, "; ")),
      "If you agree to that, run `mayfly trust`. For CI, pass --trust with the digest "
      "that `mayfly plan` prints.");
}

Result<workspace::Oid> admit(const Host& host, Proposal& proposal, bool has_terminal) {
  const Spec& spec = proposal.spec;
  const workspace::Repository& repository = proposal.repository;
  workspace::Oid commit = TRY(repository.resolve(spec.workspace.ref));
  if (spec.workspace.dirty && commit != repository.head) {
    return refuse("spec.invalid",
                  "uncommitted changes are changes to HEAD, and ref is another commit",
                  "Leave out either --dirty or --ref.");
  }
  if (std::optional<SpecLayer> earlier = TRY(hide_earlier_names(host, spec, repository, commit)))
    TRY(add_text_layer(std::move(*earlier), proposal));
  TRY(admit_spec(host, proposal, has_terminal));
  if (const std::optional<ImageSource>& image = spec.environment.image) {
    proposal.equipment.image_digest = TRY(admit_image(host, repository.root, *image));
  }
  return commit;
}

Result<> admit_spec(const Host& host, Proposal& proposal, bool has_terminal) {
  const Spec& spec = proposal.spec;
  const workspace::Repository& repository = proposal.repository;
  const bool travels = spec.on == Place::kubernetes;
  if (travels) TRY(admit_travel(spec));
  TRY(check_workspace_path(repository.root));
  for (const std::string& path : spec.environment.mounts) {
    TRY(check_exposure(host, repository.root, path, Exposure::mount));
  }
  TRY(check_inputs(host, proposal));
  if (!spec.escalate.words.empty()) TRY(locate_host_program(host, spec.escalate, "escalate"));
  if (spec.environment.isolation == Isolation::gvisor && spec.environment.image) {
    return refuse("spec.unavailable", "an image cannot be run under gVisor in this version",
                  "Leave out one of the two.");
  }
  if (spec.environment.isolation == Isolation::gvisor) TRY(locate_runsc(host));
  TRY(admit_tools(host, spec));
  for (const Strings* shown : {&spec.environment.mounts, &spec.inputs}) {
    for (const std::string& path : spec.workspace.hide.empty() ? Strings() : *shown) {
      TRY(check_keeps_hidden(path, repository.root, repository.git_dir));
    }
  }
  proposal.equipment = TRY(
      equip(host, repository.root, repository.git_dir, proposal.spec, has_terminal && !travels));
  if (travels) TRY(admit_travel(spec));  // With the way to its model.
  TRY(admit_gates(host, spec));
  TRY(admit_carry(host, repository, spec));
  TRY(admit_reach(host, repository, spec));
  if (!spec.name.empty()) TRY(repository.require_free("mayfly/" + spec.name));
  return {};
}

}  // namespace mayfly::task
