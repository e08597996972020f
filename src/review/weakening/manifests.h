// Tells the edits to a manifest or a build file that leave the check as it was.

#pragma once

#include "review/weakening/tokens.h"
#include "review/work_diff.h"

namespace mayfly::review::weakening {

class ManifestEdits {
 public:
  // `used_scripts` are the package scripts that the check runs.
  ManifestEdits(const WorkDiff& diff, WordSet used_scripts);

  // Whether it changes only dependencies, the version or other metadata, or lists source files as
  // the task added or removed them.
  bool is_harmless(const FileEdit& edit) const;

 private:
  WordSet used_scripts_;
  WordSet added_stems_;
  WordSet removed_stems_;
};

}  // namespace mayfly::review::weakening
