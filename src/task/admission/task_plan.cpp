#include "task/admission/task_plan.h"

#include <set>
#include <span>

#include <fmt/core.h>

#include "os/path.h"
#include "task/admission/restrictions.h"

namespace mayfly::task {
namespace {

constexpr std::string_view check_key_prefix = "check.";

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
  return refuse(text.error().code == ErrorCode::too_large ? ErrorCode::spec_too_large
                                                          : ErrorCode::spec_unreadable,
                text.error().message, "A spec is a TOML file of at most 1 MiB.");
}

// Takes the agent out of the spec, so that what the next layer sets of it can be told apart.
AgentSpec lift_agent(Spec& spec) {
  return std::exchange(spec.agent, {.retries = spec.agent.retries});
}

Result<> settle_agent(Spec& spec, AgentSpec beneath, std::string_view layer) {
  const AgentSpec& set = spec.agent;
  if (!set.command.empty() && !(set.preset.empty() && set.model.empty() && set.base_url.empty())) {
    return refuse(ErrorCode::spec_invalid,
                  fmt::format("{} has a command as well as an agent, a model or a base_url", layer),
                  "Keep one. The objective comes before any `--`; other arguments go in a preset.");
  }
  spec.agent = merge_agent(std::move(beneath), spec.agent);
  return {};
}

Result<std::vector<Grant>> lay_text(Spec& spec, const SpecLayer& file) {
  AgentSpec beneath = lift_agent(spec);
  std::vector<Grant> grants = TRY(apply_spec_file(spec, file.values.at(0), file.source));
  TRY(settle_agent(spec, std::move(beneath), file.source.name));
  return grants;
}

// --holdout is for the checks that --check gives, if there are any. Others are for all checks.
Result<> lay_check_flags(Spec& spec, size_t checks_in_files, std::span<const SpecLayer> layers) {
  for (const SpecLayer& flag : layers) {
    if (!flag.key.starts_with(check_key_prefix)) continue;
    const bool skips_files = flag.key == "check.holdout" && spec.checks.size() > checks_in_files;
    TRY(apply_check_flag(std::span(spec.checks).subspan(skips_files ? checks_in_files : 0),
                         flag.key, flag.values, flag.source));
  }
  Strings& hide = spec.workspace.hide;
  for (const CheckSpec& check : spec.checks)
    hide.insert(hide.end(), check.holdout.begin(), check.holdout.end());
  return {};
}

Result<> lay_follow_up(Spec& spec, const SpecLayer& flag) {
  spec.follow_up = flag.values.at(0);
  if (spec.follow_up.empty()) return {};
  const std::string before(trim(spec.objective));
  const std::string whole =
      before.empty() ? spec.follow_up : before + "\n\nFollow-up: " + spec.follow_up;
  return apply_spec_flag(spec, "objective", {whole}, flag.source);
}

// Those among `layers`, which count as one.
Result<> lay_flags(Spec& spec, std::span<const SpecLayer> layers) {
  AgentSpec beneath = lift_agent(spec);
  const size_t checks_in_files = spec.checks.size();
  bool is_driven = beneath.is_driven;
  for (const SpecLayer& flag : layers) {
    if (flag.key == command_key) {
      spec.agent.command = flag.values;
    } else if (flag.key == driven_key) {
      is_driven = true;
    } else if (flag.key == follow_up_key) {
      TRY(lay_follow_up(spec, flag));
    } else if (flag.source.is_flag && !flag.key.starts_with(check_key_prefix)) {
      TRY(apply_spec_flag(spec, flag.key, flag.values, flag.source));
    }
  }
  TRY(settle_agent(spec, std::move(beneath), "the command line"));
  if (is_driven) spec.agent = {.retries = spec.agent.retries, .is_driven = true};
  return lay_check_flags(spec, checks_in_files, layers);
}

// Returns the file's grants, or nothing if there is no such file.
Result<std::optional<std::vector<Grant>>> lay_file(const Host& host, const std::string& path,
                                                   TaskPlan& plan) {
  const std::optional<std::string> text = TRY(read_spec(path));
  if (!text) return std::optional<std::vector<Grant>>();
  plan.spec_files.push_back(path);
  plan.layers.push_back({{path, std::string(os::parent_of(path)), host.home}, "", {*text}});
  return std::optional(TRY(lay_text(plan.spec, plan.layers.back())));
}

// Another spec takes the place of the repository's own, but not of what that keeps from tasks.
Result<> inherit_restrictions(const Host& host, const std::string& own_file, TaskPlan& plan) {
  const std::optional<std::string> text = TRY(read_spec(own_file));
  if (!text) return {};
  const SpecLayer own{{own_file, plan.repository.root, host.home}, "", {*text}};
  std::optional<SpecLayer> kept = TRY(inherited_restrictions(plan.spec, own));
  if (!kept) return {};
  plan.spec_files.push_back(own_file);
  return add_text_layer(std::move(*kept), plan);
}

}  // namespace

Result<TaskPlan> plan_task(const Host& host, const Request& request) {
  TaskPlan plan{TRY(workspace::Repository::discover(host.environment, host.directory))};
  const std::string& root = plan.repository.root;
  TRY(lay_file(host, config_file(host), plan));

  const std::string own_file = os::join(root, "mayfly.toml");
  const std::string file =
      request.spec_file.empty() ? own_file : os::absolute(request.spec_file, host.directory);
  std::optional<std::vector<Grant>> grants = TRY(lay_file(host, file, plan));
  if (!grants && !request.spec_file.empty()) {
    return refuse(ErrorCode::spec_unreadable, fmt::format("there is no spec {}", file),
                  "Check the path. `mayfly init` writes a spec to start from.");
  }
  if (grants && is_in_repository(file, root)) plan.trust = {file, std::move(*grants)};
  plan.trust.digest = grants_digest(plan.trust.grants);
  if (file != own_file) TRY(inherit_restrictions(host, own_file, plan));

  for (const Flag& flag : request.flags) plan.layers.push_back(layer_of(host, flag));
  if (!request.command.empty()) {
    plan.layers.push_back(layer_of(host, {"--", command_key, request.command}));
  }
  TRY(lay_flags(plan.spec, plan.layers));
  return plan;
}

Result<> inherit_present_restrictions(const Host& host, TaskPlan& plan) {
  TRY(inherit_restrictions(host, config_file(host), plan));
  return inherit_restrictions(host, os::join(plan.repository.root, "mayfly.toml"), plan);
}

Result<TaskPlan> plan_from_config(const Host& host) {
  TaskPlan plan;
  TRY(lay_file(host, config_file(host), plan));
  return plan;
}

SpecLayer layer_of(const Host& host, const Flag& flag) {
  return {{flag.name, host.directory, host.home, true}, flag.key, flag.values};
}

Result<std::optional<SpecLayer>> newer_prices(const Host& host, const Spec& spec) {
  if (!spec.budget.cost) return std::optional<SpecLayer>();
  const TaskPlan config = TRY(plan_from_config(host));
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
  Strings held_out;  // By checks that are being replaced. The files stay hidden from the task.
  for (auto first = layers.begin();;) {
    const auto end = std::ranges::find(first, layers.end(), resume_key, &SpecLayer::key);
    const std::span<const SpecLayer> together(first, end);
    for (const SpecLayer& layer : together) {
      if (!layer.source.is_flag) TRY(lay_text(spec, layer));
    }
    TRY(lay_flags(spec, together));
    for (CheckSpec& check : spec.checks)
      check.holdout.insert(check.holdout.end(), held_out.begin(), held_out.end());
    held_out.clear();
    if (end == layers.end()) return spec;
    if (std::ranges::count(end->values, "check") > 0) {
      for (const CheckSpec& check : std::exchange(spec.checks, {}))
        held_out.insert(held_out.end(), check.holdout.begin(), check.holdout.end());
    }
    first = end + 1;
  }
}

Result<bool> is_trusted(store::Store& store, const TaskPlan& plan, const std::string& digest) {
  if (plan.trust.grants.empty()) return true;
  if (!digest.empty()) return digest == plan.trust.digest;
  return store.is_trusted(plan.repository.root, plan.trust.digest);
}

Failure untrusted(const TaskPlan& plan, const std::string& digest) {
  Strings grants;
  for (const Grant& grant : plan.trust.grants) {
    grants.push_back(fmt::format("{} = {}", grant.key, shortened(grant.value, 200)));
  }
  return refuse(ErrorCode::spec_untrusted,
                fmt::format("{} lies in the repository and widens the task{}: {}", plan.trust.file,
                            digest.empty() ? "" : " in ways that --trust does not match",
                            joined(grants, "; ")),
                "If you agree to that, run `mayfly trust`. For CI, pass --trust with the digest "
                "that `mayfly plan` prints.");
}

Result<> add_text_layer(SpecLayer layer, TaskPlan& plan) {
  TRY(lay_text(plan.spec, layer));
  plan.layers.push_back(std::move(layer));
  return {};
}

Result<Spec> stored_spec(store::Store& store, const std::string& id) {
  return compose_spec(TRY(store.spec_snapshot(id)).layers);
}

}  // namespace mayfly::task
