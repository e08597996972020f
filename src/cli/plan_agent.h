// The part of `plan` that shows the agent, the toolchains and the tools.

#pragma once

#include "cli/key_value_table.h"
#include "model/record/json.h"
#include "task/admission/task_plan.h"

namespace mayfly::cli {

// Only if the task has a preset.
void add_agent(KeyValueTable& table, const task::TaskPlan& task_plan);

void add_toolchains(KeyValueTable& table, const task::TaskPlan& task_plan);

void add_tools(KeyValueTable& table, const Spec& spec);

// What the preset adds to the variables inside.
Strings agent_variable_names(const task::TaskPlan& task_plan);

Json agent_document(const task::TaskPlan& task_plan);
Json toolchains_document(const task::TaskPlan& task_plan);

}  // namespace mayfly::cli
