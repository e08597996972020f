// The store's `applying` folder. Its lock lets one apply run at a time. Each apply has a folder in
// it for its transaction and scratch files, so one that is there while the lock is free was killed.

#pragma once

#include "os/dir.h"
#include "task/admission/host.h"
#include "workspace/apply/checkout_transaction.h"

namespace mayfly::task {

// Finishes or undoes each apply that was killed, and returns what to tell the user. One that cannot
// be settled stays for the next command, and keeps no other command from running.
Strings settle_interrupted_applies(const Host& host);

// What could not be put back as it was; empty if all could.
std::string exceptions_text(const workspace::TransactionResult& settled);

// Waits for the lock, and settles what it finds. Refuses if `checkout` stays half changed.
Result<os::Dir> lock_for_apply(const Host& host, const os::Dir& store, const std::string& checkout,
                               Strings& report);

// An empty folder for an apply to `checkout`, in the locked one.
Result<os::Dir> make_apply_folder(const os::Dir& applying, const std::string& checkout);

// Removes it, once its transaction is settled.
Result<> remove_apply_folder(const os::Dir& applying, const os::Dir& folder);

}  // namespace mayfly::task
