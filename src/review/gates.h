// The built-in inspections of what a task produced. docs/reference/gates.md says what each looks
// for.

#pragma once

#include <vector>

#include "model/spec/spec.h"
#include "review/gate_input.h"
#include "review/secret_finder.h"

namespace mayfly::review {

GateResult scope_gate(const WorkspaceSpec& spec, const GateInput& work);
GateResult size_gate(uint64_t max_size, const GateInput& work);

// The format and the secrets gate, which share one reading of the work.
Result<std::pair<GateResult, GateResult>> content_gates(const Spec& spec, const GateInput& work,
                                                        const ContentReaders& readers,
                                                        const SecretFinder& finder);

// For work that is captured and not yet inspected.
std::vector<GateResult> skipped_gates();

// The gate that keeps a held task's artifacts from being copied out, if one does.
const GateResult* gate_withholding_artifacts(const TaskRecord& task);

}  // namespace mayfly::review
