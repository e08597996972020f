// The secrets gate: what a task added holds nothing that a SecretFinder finds.

#pragma once

#include "review/finding_collector.h"
#include "review/secret_finder.h"

namespace mayfly::review {

class SecretsGate {
 public:
  SecretsGate(const Spec& spec, const SecretFinder& finder)
      : finder_(finder), candidates_(spec.gates.excuse, spec.gates.patterns) {}

  void inspect(const ContentItem& item, std::string_view content);
  Result<GateResult> finish(const GateInput& work, const ContentReaders& readers) &&;

 private:
  void search(const ContentItem& item, std::string_view text, bool is_name);

  const SecretFinder& finder_;
  FindingCollector candidates_;
};

}  // namespace mayfly::review
