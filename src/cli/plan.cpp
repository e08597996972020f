#include "cli/plan.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/plan_agent.h"
#include "cli/sheet.h"
#include "cluster/manifest.h"
#include "model/json.h"
#include "os/path.h"
#include "task/credential_masks.h"
#include "task/furnishing.h"
#include "task/redacting.h"
#include "task/resources.h"

namespace mayfly::cli {
namespace {

// Names only: a passed variable's value may be a secret.
Strings variable_names(const Plan& plan) {
  Strings names = agent_variable_names(plan.proposal);
  for (const auto& [name, value] :
       task::task_environment(plan.host, plan.proposal.repository, plan.proposal.spec,
                              plan.proposal.equipment.toolchains)) {
    names.push_back(name);
  }
  return names;
}

// The credential files in mounts and inputs.
Strings masked_paths(const task::Proposal& proposal) {
  Strings paths;
  for (const auto& [folder, mask] : proposal.equipment.masks) {
    for (const std::string& path : task::paths_of(mask)) paths.push_back(os::join(folder, path));
  }
  return paths;
}

Json trust_document(const task::TrustQuestion& question, bool trusted) {
  Json grants = Json::array();
  for (const Grant& grant : question.grants) {
    grants.push_back({{"key", grant.key}, {"value", Json::parse(grant.value, nullptr, false)}});
  }
  return {{"file", question.file.empty() ? Json() : Json(question.file)},
          {"digest", question.digest},
          {"trusted", trusted},
          {"grants", grants}};
}

std::string budget_text(const BudgetSpec& limits) {
  Strings parts;
  for (const std::string_view name : names_of(Budget{})) {
    const Budget budget = *from_name<Budget>(name);
    if (const std::optional<double> limit = allowance_of(budget, limits, {}).limit) {
      parts.push_back(fmt::format("{} {}", name, exact_amount(budget, *limit)));
    }
  }
  return joined(parts, ", ");
}

void add_reach(Sheet& sheet, const Plan& plan) {
  const Spec& spec = plan.proposal.spec;
  const WorkspaceSpec& workspace = spec.workspace;
  const bool travels = spec.on == Place::kubernetes;
  sheet.add("sees",
            printable(fmt::format("a copy of {} at {} ({}){}", plan.proposal.repository.root,
                                  workspace.ref, plan.base.substr(0, 12),
                                  workspace.dirty ? ", with your uncommitted changes" : "")));
  sheet.add("sees", workspace.history == full_history
                        ? "its whole history"
                        : "up to " + counted(static_cast<uint64_t>(workspace.history), "commit") +
                              " of its history");
  if (const std::optional<ImageSource>& image = spec.environment.image) {
    const std::string& digest = plan.proposal.equipment.image_digest;
    sheet.add("sees", "the image (writes stay inside), and a home and /tmp of its own");
    sheet.add("image", printable(to_string(*image)));
    sheet.add("image", digest.empty() ? "its digest is learned when the task starts" : digest);
  } else if (travels) {
    sheet.add("sees", printable(fmt::format("the programs of {}, read-only, in a pod on Kubernetes",
                                            cluster::image_for(spec.kubernetes))));
  } else {
    sheet.add("sees", "the host's programs, read-only, and a home and /tmp of its own");
  }
  for (const std::string& path : spec.environment.mounts) {
    sheet.add("sees", printable(path) + " (writes stay inside)");
  }
  for (const std::string& path : spec.inputs) {
    sheet.add("sees", printable(path) + " (read-only, in $MAYFLY_IN)");
  }
  for (const auto& [path, mask] : plan.proposal.equipment.masks) {
    if (!mask.empty()) sheet.add("masked", printable(task::masking_notice(path, mask, "--mount")));
  }
  if (!travels) add_toolchains(sheet, plan.proposal);
  for (const std::string& path : workspace.carry.value_or(Strings())) {
    sheet.add("sees", printable(path) + " from your checkout (writes stay inside)");
  }
  if (!workspace.carry && spec.setup.run.empty() && !travels) {
    sheet.add("sees",
              "your node_modules and .venv beside a tracked manifest, if any (writes stay inside)");
  }
  sheet.add_all("hidden", workspace.hide);
  sheet.add_all("decoded", workspace.filters);
  sheet.add("variables", joined(variable_names(plan), " "));
  sheet.add_all("network", plan.network, "none");
  add_tools(sheet, spec);
  if (spec.environment.nesting) sheet.add("nesting", "it may make namespaces of its own");
  sheet.add("budget", budget_text(spec.budget));
  sheet.add("enforced", travels ? "by the supervisor in the pod, and by the pod's limits"
                                : task::enforcement_text(
                                      task::foresee_enforcement(plan.host, plan.proposal.spec)));
}

void add_conditions(Sheet& sheet, const Spec& spec) {
  sheet.add_all("may change", spec.workspace.write.value_or(Strings()),
                spec.workspace.write ? "nothing" : "any file");
  sheet.add_all("protected", spec.workspace.protect);
  Strings checks;
  for (const CheckSpec& check : spec.checks) checks.push_back(command_text(check.run));
  sheet.add_all("checks", checks, "none: any work that passes the gates is accepted");
  sheet.add_all("artifacts", spec.artifacts.expect);
  sheet.add("delivers", "the branch mayfly/" + (spec.name.empty() ? "<id>" : spec.name));
}

}  // namespace

std::string plan_text(const Plan& plan, const Palette& colours) {
  const task::Proposal& proposal = plan.proposal;
  Sheet sheet(colours);
  sheet.add_all("spec", proposal.spec_files);
  if (const Argv& setup = proposal.spec.setup.run; !setup.empty())
    sheet.add("set-up", printable(command_text(setup)));
  const Argv& command = proposal.spec.agent.command;
  if (proposal.equipment.agent) {
    add_agent(sheet, proposal);
  } else {
    sheet.add("runs", command.empty() ? "no command yet" : printable(command_text(command)));
  }
  add_reach(sheet, plan);
  add_conditions(sheet, proposal.spec);
  // What follows is shown as it is: a person has to see all that they are asked to trust.
  const std::string shown = task::redaction_for(proposal.spec, plan.host.environment)(sheet.text());
  for (const SecretPattern& pattern : proposal.spec.gates.patterns)
    sheet.add("pattern", printable(pattern.name + ": " + pattern.regex));
  if (!proposal.trust.grants.empty()) {
    for (const Grant& grant : proposal.trust.grants) {
      sheet.add("grants", printable(grant.key + " = " + grant.value));
    }
    sheet.add("trust",
              plan.trusted
                  ? colours(Tone::good, "trusted")
                  : colours(Tone::bad, "not trusted: `run` refuses it until `mayfly trust`"));
    sheet.add("trust", "for CI: --trust " + proposal.trust.digest);
  }
  return shown + sheet.text().substr(shown.size());
}

std::string plan_json(const Plan& plan) {
  const std::string& digest = plan.proposal.equipment.image_digest;
  const Redact redact = task::redaction_for(plan.proposal.spec, plan.host.environment);
  const auto shown = [&](const std::string& json) {
    return Json::parse(redacted_json(json, redact), nullptr, false);
  };
  return json_text({{"repository", plan.proposal.repository.root},
                    {"base", plan.base},
                    {"spec_files", plan.proposal.spec_files},
                    {"spec", shown(spec_to_json(plan.proposal.spec))},
                    {"agent", shown(json_text(agent_document(plan.proposal)))},
                    {"toolchains", toolchains_document(plan.proposal)},
                    {"masked", masked_paths(plan.proposal)},
                    {"image_digest", digest.empty() ? Json() : Json(digest)},
                    {"variables", variable_names(plan)},
                    {"network", shown(json_text(plan.network))},
                    {"enforcement", task::foresee_enforcement(plan.host, plan.proposal.spec)},
                    {"trust", trust_document(plan.proposal.trust, plan.trusted)}});
}

std::string grants_text(const task::TrustQuestion& question) {
  std::string text;
  for (const Grant& grant : question.grants) {
    text += fmt::format("  {} = {}\n", grant.key, printable(grant.value));
  }
  return text;
}

std::string trust_json(const task::TrustQuestion& question, bool trusted) {
  return json_text(trust_document(question, trusted));
}

}  // namespace mayfly::cli
