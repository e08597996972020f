// The ways in which work reaches the user. deliver() is the only code in Mayfly that writes a
// task's work to the user's repository; checkout_transaction.h writes it to a working tree.

#pragma once

#include <string>

#include "workspace/base.h"

namespace mayfly::workspace {

// Adds the commit's objects, which git checks as it would a stranger's, and its LFS objects, and
// then creates the branch. A branch that exists is never moved.
// Should Mayfly die, `lock` stays held until the branch is either made or not.
Result<> deliver(const Repository& repository, Objects& objects, const Base& base,
                 const Oid& commit, const std::string& branch, const os::Dir& scratch,
                 const os::Dir& lock);

struct PatchStyle {
  bool binary = false;  // Whole binary files, so that the patch applies.
  bool summary = false;
};

// Writes the patch from one commit to another. No program of the user's or the task's runs.
Result<> write_patch(Objects& objects, const Oid& from, const Oid& to, PatchStyle style,
                     int output);

}  // namespace mayfly::workspace
