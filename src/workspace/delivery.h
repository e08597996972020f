// The ways in which work reaches the user. deliver() is the only code in Mayfly that writes a
// task's work to the user's repository; checkout_transaction.h writes it to a working tree.

#pragma once

#include <string>

#include "workspace/base.h"

namespace mayfly::workspace {

struct Delivery {
  Objects& objects;
  const Base& base;
  const os::Dir& lock;  // Should Mayfly die, it stays held until the branch is either made or not.

  // Of a task that is ending, whose own objects are not synced yet. Held work has none: nothing is
  // then written to the store, whose disk may be full.
  const os::Dir* scratch = nullptr;
};

struct Delivered {
  Oid base;
  Oid commit;
};

// Adds the commit's objects, which git checks as it would a stranger's, and its LFS objects, and
// then creates the branch. All of that survives a power cut. A branch that exists is moved only
// if it is at `tip`, and is not checked out.
// If the user has pruned more history than the base holds, the branch has copies of the commits,
// with the same trees, and that of the base has no parent.
Result<Delivered> deliver(const Repository& repository, const Delivery& delivery, const Oid& commit,
                          const std::string& branch, const Oid& tip = {});

struct PatchStyle {
  bool binary = false;  // Whole binary files, so that the patch applies.
  bool summary = false;
};

// Writes the patch from one commit to another. No program of the user's or the task's runs.
Result<> write_patch(Objects& objects, const Oid& from, const Oid& to, PatchStyle style,
                     int output);

}  // namespace mayfly::workspace
