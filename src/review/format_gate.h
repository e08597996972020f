// The format gate: the work is what it looks like. No text reads otherwise than it runs, no link
// leaves the tree, no name misleads git or a person, and artifacts are of the declared types.

#pragma once

#include "review/finding_collector.h"

namespace mayfly::review {

// Why a link at `path` is refused, or nothing. Other links on its way are followed.
Result<std::string> link_violation(const std::string& path, std::string_view target,
                                   const ContentReaders& readers);

class FormatGate {
 public:
  FormatGate(const Spec& spec, const GateInput& work, const ContentReaders& readers);

  Result<> inspect(const ContentItem& item, std::string_view content);
  Result<GateResult> finish() &&;

 private:
  const Spec& spec_;
  const GateInput& work_;
  const ContentReaders& readers_;
  FindingCollector candidates_;
};

}  // namespace mayfly::review
