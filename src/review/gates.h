// The built-in inspections of what a task produced. Each is a pure function.

#pragma once

#include <vector>

#include "model/record.h"
#include "model/spec.h"

namespace mayfly::review {

// What would leave the workbench.
struct Work {
  std::vector<Change> changes;
  std::vector<Change> earlier_changes;  // Those of each kept commit.
  std::vector<Artifact> artifacts;

  // What could not be captured, which must not go unnoticed.
  std::vector<Finding> unfit;
  std::vector<Finding> oversized;
};

GateResult scope_gate(const WorkspaceSpec& spec, const Work& work);
GateResult size_gate(uint64_t max_size, const Work& work);

std::vector<GateResult> run_gates(const Spec& spec, const Work& work);

// For work that is captured but never judged.
std::vector<GateResult> skipped_gates();

}  // namespace mayfly::review
