#include "review/gates.h"

#include <functional>
#include <set>

#include <fmt/core.h>

#include "model/glob.h"

namespace mayfly::review {
namespace {

constexpr size_t max_findings = 200;

// `objection` gives an empty text for a change that is in order.
GateResult inspect(std::string name, std::vector<Finding> findings, const Work& work,
                   const std::function<std::string(const Change&)>& objection) {
  std::set<std::string_view> named;
  for (const std::vector<Change>* changes : {&work.changes, &work.earlier_changes}) {
    for (const Change& change : *changes) {
      std::string message = objection(change);
      if (message.empty() || !named.insert(change.path).second) continue;
      if (changes == &work.earlier_changes) message += ", in one of the task's commits";
      findings.push_back({change.path, std::move(message)});
    }
  }
  if (findings.size() > max_findings) {
    const size_t left_out = findings.size() - max_findings;
    findings.resize(max_findings);
    findings.push_back({"", fmt::format("and {} more", left_out)});
  }
  return {std::move(name), findings.empty() ? Status::passed : Status::failed, std::move(findings)};
}

}  // namespace

GateResult scope_gate(const WorkspaceSpec& spec, const Work& work) {
  const Globs hidden(spec.hide);
  const Globs protect(spec.protect);
  const Globs write(spec.write.value_or(Strings()));
  return inspect("scope", work.unfit, work, [&](const Change& change) -> std::string {
    if (hidden.excludes(change.path)) return "is hidden by workspace.hide";
    if (protect.covers(change.path)) return "is protected by workspace.protect";
    if (spec.write && !write.covers(change.path)) return "is outside workspace.write";
    return {};
  });
}

GateResult size_gate(uint64_t max_size, const Work& work) {
  const auto objection = [&](uint64_t size) -> std::string {
    if (size <= max_size) return {};
    return fmt::format("is {}, over the {} of artifacts.max_size", rough_size(size),
                       exact_size(max_size));
  };
  std::vector<Finding> findings = work.oversized;
  for (const Artifact& artifact : work.artifacts) {
    if (artifact.size > max_size) {
      findings.push_back({"$MAYFLY_OUT/" + artifact.path, objection(artifact.size)});
    }
  }
  return inspect("size", std::move(findings), work,
                 [&](const Change& change) { return objection(change.size); });
}

std::vector<GateResult> run_gates(const Spec& spec, const Work& work) {
  return {scope_gate(spec.workspace, work), size_gate(spec.artifacts.max_size, work)};
}

std::vector<GateResult> skipped_gates() {
  std::vector<GateResult> gates = run_gates({}, {});
  for (GateResult& gate : gates) gate.status = Status::skipped;
  return gates;
}

}  // namespace mayfly::review
