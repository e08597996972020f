// A task for a person: the verdict first, the next command last.

#pragma once

#include <string>

#include "cli/verb.h"

namespace mayfly::cli {

enum class Detail { brief, full };

// The state, the id and the reason, on one line.
std::string headline(const TaskRecord& task, const Palette& colours);

// The headline, and which of a person's orders stand.
std::string standing(const TaskRecord& task, const Palette& colours);

// An empty class stands for every task.
std::string halt_notice(const std::string& task_class);

std::string summary(const TaskRecord& task, const Palette& colours, Detail detail);

// Prints the task's JSON, or its brief summary on standard error. Returns its exit status.
Result<Exit> report(const Output& output, const TaskRecord& task);

}  // namespace mayfly::cli
