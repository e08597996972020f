#include "cli/plan_agent.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "agents/prompt.h"
#include "task/credential_masks.h"

namespace mayfly::cli {
namespace {

// As at its first start, before the checks have run on the base.
agents::Occasion planned_occasion(const task::Proposal& proposal) {
  const Spec& spec = proposal.spec;
  TaskRecord record;
  record.checks.resize(spec.checks.size());
  agents::Occasion occasion{.model = spec.agent.model, .rules = agents::rules_text(spec, record)};
  occasion.allows_web = spec.agent.web.value_or(false);
  if (!proposal.equipment.agent->interactive) {
    occasion.prompt = agents::opening_prompt(spec, record);
  }
  return occasion;
}

agents::Launch planned_launch(const task::Proposal& proposal) {
  return agents::launch(*proposal.equipment.agent, planned_occasion(proposal));
}

std::string told(const task::Proposal& proposal) {
  const agents::Occasion occasion = planned_occasion(proposal);
  return occasion.prompt.empty() ? occasion.rules : occasion.prompt;
}

int64_t retries_of(const task::Proposal& proposal) {
  return proposal.equipment.agent->interactive ? 0 : proposal.spec.agent.retries;
}

void add_builtin(Sheet& sheet, const agents::BuiltinModel& model) {
  const Secret& key = model.connection.provider.key;
  sheet.add("agent", "the built-in agent, which runs outside the workbench");
  sheet.add("model",
            printable(fmt::format("{}, with a context of {} tokens", model.name, model.context)));
  sheet.add("model",
            printable(fmt::format(
                "at {}, {}", model.url,
                key.env.empty() ? "with no key" : "with the key from " + to_string(key.from))));
}

void add_preset(Sheet& sheet, const task::Proposal& proposal) {
  const agents::Agent& agent = *proposal.equipment.agent;
  const agents::Preset& preset = agent.preset;
  sheet.add("agent",
            printable(fmt::format("{}, {}, by {}", preset.title,
                                  agent.interactive ? "interactive" : "headless",
                                  preset.file.empty() ? "the built-in preset" : preset.file)));
  sheet.add("runs", printable(shortened(command_text(planned_launch(proposal).command), 300)));
  if (agent.connection && agent.connection->provider.key.env.empty()) {
    sheet.add("model", "its server gets no key without --key VAR");
  }
}

}  // namespace

void add_agent(Sheet& sheet, const task::Proposal& proposal) {
  if (proposal.equipment.builtin) {
    add_builtin(sheet, *proposal.equipment.builtin);
  } else {
    add_preset(sheet, proposal);
  }
  if (proposal.spec.agent.provider) {
    sheet.add("web", proposal.spec.agent.web.value_or(false)
                         ? "the provider may search, fetch URLs and run code"
                         : "the provider may not search, fetch URLs or run code without --web");
  }
  const std::string text = told(proposal);
  for (const std::string_view line : split(text, '\n')) sheet.add("is told", printable(line));

  const int64_t retries = retries_of(proposal);
  sheet.add("retries", retries == 0 ? "none"
                                    : "a rejection goes back to the agent up to " +
                                          counted(static_cast<uint64_t>(retries), "time"));
  for (const CheckSpec& check : proposal.spec.checks) {
    if (check.baseline) sheet.add("baseline", printable(check.title()) + " runs on the base first");
  }
}

void add_toolchains(Sheet& sheet, const task::Proposal& proposal) {
  const agents::Toolchains& toolchains = proposal.equipment.toolchains;
  for (const agents::Toolchain& toolchain : toolchains.shown) {
    const bool is_written = toolchain.kind == agents::Toolchain::Kind::copy_on_write;
    const std::string left_out = task::mask_text(toolchain.mask);
    sheet.add("toolchains", printable(fmt::format("{} ({}{}{})", toolchain.path,
                                                  is_written ? "writes stay inside" : "read-only",
                                                  left_out.empty() ? "" : "; without ", left_out)));
  }
  for (const auto& [path, content] : toolchains.home_files) {
    sheet.add("toolchains", fmt::format("~/{} (a copy, without credentials)", path));
  }
}

void add_tools(Sheet& sheet, const Spec& spec) {
  for (const Tool& tool : spec.tools) {
    sheet.add("tools", printable(fmt::format("{} ({})", tool.name, agents::tool_terms(tool))));
    sheet.add("tools", printable(fmt::format("  on this machine: {}{}",
                                             tool.is_mcp() ? "the MCP server " : "",
                                             command_text(tool.command().words))));
  }
}

Strings agent_variable_names(const task::Proposal& proposal) {
  Strings names;
  if (!proposal.equipment.agent) return names;
  for (const auto& [name, value] : proposal.equipment.agent->preset.env) names.push_back(name);
  return names;
}

Json agent_document(const task::Proposal& proposal) {
  const std::optional<agents::Agent>& agent = proposal.equipment.agent;
  if (!agent) return {};
  const std::optional<agents::BuiltinModel>& model = proposal.equipment.builtin;
  const std::string key = agent->connection ? agent->connection->provider.key.env : "";
  Json document{{"preset", agent->preset.name},
                {"file", agent->preset.file.empty() ? Json() : Json(agent->preset.file)},
                {"interactive", agent->interactive},
                {"command", model ? Argv() : planned_launch(proposal).command},
                {"key", key.empty() ? Json() : Json(key)},
                {"web", proposal.spec.agent.web.value_or(false)},
                {"prompt", told(proposal)},
                {"retries", retries_of(proposal)}};
  if (model) {
    document["model"] = {{"name", model->name}, {"url", model->url}, {"context", model->context}};
  }
  return document;
}

Json toolchains_document(const task::Proposal& proposal) {
  Json list = Json::array();
  for (const agents::Toolchain& toolchain : proposal.equipment.toolchains.shown) {
    list.push_back({{"path", toolchain.path},
                    {"copy_on_write", toolchain.kind == agents::Toolchain::Kind::copy_on_write},
                    {"hidden", toolchain.mask.hidden}});
  }
  return list;
}

}  // namespace mayfly::cli
