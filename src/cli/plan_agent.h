// The part of `plan` that shows the agent, the toolchains and the tools.

#pragma once

#include "cli/sheet.h"
#include "model/json.h"
#include "task/admission.h"

namespace mayfly::cli {

// Only if the task has a preset.
void add_agent(Sheet& sheet, const task::Proposal& proposal);

void add_toolchains(Sheet& sheet, const task::Proposal& proposal);

void add_tools(Sheet& sheet, const Spec& spec);

// What the preset adds to the variables inside.
Strings agent_variable_names(const task::Proposal& proposal);

Json agent_document(const task::Proposal& proposal);
Json toolchains_document(const task::Proposal& proposal);

}  // namespace mayfly::cli
