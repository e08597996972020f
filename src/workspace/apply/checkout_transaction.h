// Makes a list of replacements in a checkout: all of them or none, also across a crash.
//
// The transaction's folder in the store says how far it has come:
//
//   plan       Slots (see swap_slot.h) may exist. They hold nothing that is needed.
//   swapping   Every slot was filled and synced, and some may now hold the user's files.
//   files/     What the slots are filled from.
//
// Removing `swapping` commits the transaction, or completes its rollback. Which entries have been
// swapped is read from the digests of their slots, so there is no log to keep in step with them.

#pragma once

#include <string>
#include <vector>

#include "workspace/apply/replacements.h"
#include "workspace/git/git.h"

namespace mayfly::workspace {

struct TransactionResult {
  enum class Outcome { untouched, undone, finished };

  Outcome outcome = Outcome::untouched;  // Also if only slots were left to remove.
  std::string root;
  Strings not_undone;  // Entries that were edited after their swap, and still have the change.
  Strings kept_aside;  // Earlier versions of entries that were edited in the meantime.
};

Error edited_while_applying(const std::string& path);

class CheckoutTransaction {
 public:
  // `folder` is the caller's alone. `git` is used only to take the change out of an edited file.
  CheckoutTransaction(const os::Dir& folder, Git git) : folder_(folder), git_(std::move(git)) {}

  // Where the caller puts each new entry, at its path.
  Result<os::Dir> files() const;

  // Whatever it returns, the caller calls settle() next.
  Result<> commit(const os::Dir& root, std::vector<Replacement> replacements);

  // Leaves the checkout as before or as after, and without slots; then the folder may be removed.
  // It can itself be cut short and run again. A checkout that has been moved is found if
  // `current_directory` is in it.
  Result<TransactionResult> settle(const std::string& current_directory);

 private:
  const os::Dir& folder_;
  Git git_;
};

}  // namespace mayfly::workspace
