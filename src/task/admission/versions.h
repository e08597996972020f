// What a task's environment is made of, so that a resume can tell whether it has changed. Nothing
// is run to find out: a program is known by its real path, size and time.

#pragma once

#include "task/admission/task_plan.h"

namespace mayfly::task {

// Mayfly, the agent, its provider, the usual programs and those that the spec names, its tools,
// inputs, mounts and passed variables.
Versions versions_of(const Host& host, const TaskPlan& plan);

// Whether the tool's program and script are as `then` has them.
bool is_tool_unchanged(const Host& host, const Tool& tool, const Versions& then);

// Adds a file or folder of the host's that the task sees.
void add_version(Versions& versions, const std::string& path);

// A line for each difference. Paths that only `then` has are looked at again.
Strings drift(const Versions& then, Versions now);

// The same without what a change to the spec may have added, removed or chosen.
Strings drift_across_specs(Versions then, Versions now);

// The key of the image's digest in a record's versions.
inline constexpr const char* image_version = "image";

}  // namespace mayfly::task
