#include "review/weakening/suspects.h"

#include <set>

#include "review/weakening/signs.h"
#include "review/weakening/special_cases.h"

namespace mayfly::review {

std::vector<Finding> find_suspects(const WorkDiff& diff, const SuspectContext& context) {
  constexpr size_t max_suspects = 20;
  const std::deque<weakening::SourceEdit> edits = weakening::source_edits(diff);
  std::vector<Finding> findings;
  for (const weakening::SourceEdit& edit : edits) {
    if (!edit.added.empty()) find_signs(edit, context, max_suspects, findings);
  }
  find_special_cases(edits, diff, context, max_suspects, findings);

  std::set<std::pair<std::string, uint64_t>> seen;
  std::erase_if(findings, [&](const Finding& finding) {
    return !seen.emplace(finding.path, *finding.line).second;
  });
  return findings;
}

}  // namespace mayfly::review
