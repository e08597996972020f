// The format gate: the work is what it looks like. No text reads otherwise than it runs, no link
// leaves the tree, no name misleads git or a person, and artifacts are of the declared types.

#pragma once

#include "review/suspects.h"

namespace mayfly::review {

// Why a link at `path` is refused, or nothing. Other links on its way are followed.
Result<std::string> link_objection(const std::string& path, std::string_view target,
                                   const Sources& sources);

class FormatGate {
 public:
  FormatGate(const Spec& spec, const Work& work, const Sources& sources);

  Result<> inspect(const Piece& piece, std::string_view content);
  Result<GateResult> finish() &&;

 private:
  const Spec& spec_;
  const Work& work_;
  const Sources& sources_;
  Suspects suspects_;
};

}  // namespace mayfly::review
