// What a step was for, judged by its tool's name and its shell command. This is a guess from the
// habits of agents, and serves only to excuse a step: what is not recognised counts in full.

#pragma once

#include <string>

#include "model/tool_step.h"

namespace mayfly::llm {

struct StepKind {
  bool passive = false;     // It only reads or waits, so whatever else happened is another's doing.
  bool waits = false;       // It lets time pass.
  bool starts_job = false;  // It leaves something running.
  bool edits = false;       // It writes a file, which may lie outside the workspace.
  bool visits = false;      // It goes to another state of the files in order to come back.
};

StepKind kind_of(const ToolStep& step);

// Empty unless the step ran a shell command.
std::string command_of(const ToolStep& step);

}  // namespace mayfly::llm
