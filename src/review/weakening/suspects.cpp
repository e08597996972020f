#include "review/weakening/suspects.h"

#include <set>

#include "review/weakening/signs.h"
#include "review/weakening/special_cases.h"

namespace mayfly::review {

std::vector<Finding> find_suspects(const WorkDiff& diff, const SuspectContext& context) {
  constexpr size_t max_suspects = 20;
  const bool has_mended = context.failed_on_base || !context.fixed.empty();
  weakening::LazyLiterals failed(diff, context);
  std::vector<Finding> findings;
  weakening::for_each_source_edit(diff, [&](const weakening::SourceEdit& edit) {
    find_signs(edit, context, max_suspects, findings);
    if (has_mended && !edit.is_test && findings.size() < max_suspects) {
      find_special_cases(edit, context.objective, failed, max_suspects, findings);
    }
  });

  std::set<std::pair<std::string, uint64_t>> seen;
  std::erase_if(findings, [&](const Finding& finding) {
    return !seen.emplace(finding.path, *finding.line).second;
  });
  return findings;
}

}  // namespace mayfly::review
