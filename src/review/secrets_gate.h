// The secrets gate: what a task added holds nothing that a SecretFinder finds.

#pragma once

#include "review/secret_finder.h"
#include "review/suspects.h"

namespace mayfly::review {

class SecretsGate {
 public:
  SecretsGate(const Spec& spec, const SecretFinder& finder)
      : finder_(finder), suspects_(spec.gates.excuse, spec.gates.patterns) {}

  void inspect(const Piece& piece, std::string_view content);
  Result<GateResult> finish(const Work& work, const Sources& sources) &&;

 private:
  void search(const Piece& piece, std::string_view text, bool is_name);

  const SecretFinder& finder_;
  Suspects suspects_;
};

}  // namespace mayfly::review
