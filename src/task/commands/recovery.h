// There is no daemon to notice that a supervisor has died. Every command looks instead.

#pragma once

#include "store/store.h"
#include "task/admission/host.h"

namespace mayfly::task {

// Opens the store, restores what its database has lost, and ends each task that is recorded as live
// and whose lock is free. Its work stays held.
Result<store::Store> open_store(const Host& host);

// The same for one task, whose lock the caller holds.
Result<> recover(const Host& host, store::Store& store, const std::string& id,
                 const os::Dir& folder);

// Turns "call.unanswered" into the reason why the task has ended. Any other error is returned as it
// is.
Error explain_silence(const Host& host, const std::string& id, Error error);

}  // namespace mayfly::task
