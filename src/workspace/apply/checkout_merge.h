// The three-way merge of work into the state of a checkout. It changes no file.

#pragma once

#include <vector>

#include "workspace/apply/checkout_state.h"
#include "workspace/git/trees.h"

namespace mayfly::workspace {

// Whether a change is known to have been in the checkout without being in its history.
enum class Provenance {
  unknown,
  other_branch,  // It was there when another branch was checked out, or in another worktree.
  this_branch,
  own_edits,  // It consists of uncommitted edits that were taken from this checkout.
};

// One change between two trees. Each step of a list starts where the one before it ends.
struct MergeStep {
  Oid before;
  Oid after;
  Provenance provenance = Provenance::unknown;
};

struct CheckoutMerge {
  CheckoutState state;
  std::vector<Difference> differences;  // From state.tree to the result.
  Strings conflicts;
  Strings obstacles;     // Untracked files that the result would replace.
  Strings edited_since;  // Files that have had the last step, and that the user has edited since.
  PathSet lacked;        // Files in which the checkout lacks a step before the last.
};

// The merge base is the tree before the first step, moved on, file by file, by each step that the
// checkout is known to have had and still shows. So nothing arrives twice, and what the user has
// undone arrives again. `steps` is not empty.
Result<CheckoutMerge> merge_into_checkout(const Repository& repository,
                                          const std::vector<MergeStep>& steps, Objects& objects,
                                          const os::Dir& scratch);

}  // namespace mayfly::workspace
