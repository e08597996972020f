// Builds the work that the rules read.

#pragma once

#include <map>
#include <string>

#include "review/work_diff.h"

namespace mayfly::review {

using FileTexts = std::map<std::string, std::string>;

// In `written`, an empty text deletes the file.
inline WorkDiff diff_of(const FileTexts& base, const FileTexts& written) {
  WorkDiff diff;
  for (const auto& [path, text] : written) {
    const bool is_new = !base.contains(path);
    const ChangeKind status = is_new         ? ChangeKind::added
                              : text.empty() ? ChangeKind::deleted
                                             : ChangeKind::modified;
    diff.edits.push_back({path, status, is_new ? "" : base.at(path), text});
  }
  diff.read_base = [base](const std::string& path) {
    return base.contains(path) ? std::optional(base.at(path)) : std::nullopt;
  };
  diff.list_base = [base] {
    Strings paths;
    for (const auto& [path, text] : base) paths.push_back(path);
    return paths;
  };
  return diff;
}

}  // namespace mayfly::review
