// Gathers the merges into a checkout and into its submodules, so that one transaction makes them.

#pragma once

#include <string>
#include <vector>

#include "workspace/apply/checkout_merge.h"
#include "workspace/apply/replacements.h"

namespace mayfly::workspace {

class CheckoutUpdate {
 public:
  // Paths are from the outermost root.
  struct Findings {
    Strings conflicts;
    Strings obstacles;
    Strings sparse;        // To be removed, but not checked out, so only the index could say so.
    Strings submodules;    // Added, removed or moved to another commit; the same holds for them.
    Strings edited_since;  // See CheckoutMerge.
    Strings from_earlier_steps;
    size_t changed = 0;

    bool block_update() const {
      return !conflicts.empty() || !obstacles.empty() || !sparse.empty();
    }
  };

  // The new files go beneath `files`.
  CheckoutUpdate(const Repository& checkout, Objects& objects, const os::Dir& scratch,
                 const os::Dir& files)
      : checkout_(checkout), objects_(objects), scratch_(scratch), files_(files) {}

  Result<> merge(const std::vector<MergeStep>& steps);

  // The trees of `edits` have each of `submodules` as a folder, with files as a checkout has them.
  Result<> merge_submodules(const MergeStep& edits, const Strings& submodules);

  // Of no use if the findings stand in the way afterwards.
  Result<std::vector<Replacement>> plan(const os::Dir& root);

  const Findings& findings() const { return findings_; }

 private:
  Result<> merge_at(const std::string& prefix, const Repository& repository,
                    const std::vector<MergeStep>& steps, Objects& objects, const os::Dir& scratch);
  Result<> merge_submodule(const std::string& path, const MergeStep& edits);

  const Repository& checkout_;
  Objects& objects_;
  const os::Dir& scratch_;
  const os::Dir& files_;

  std::vector<std::pair<std::string, CheckoutState>> states_;  // With their prefixes.
  FileChanges changes_;
  Findings findings_;
};

}  // namespace mayfly::workspace
