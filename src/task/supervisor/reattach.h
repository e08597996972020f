// A task on a cluster outlives its supervisor here. Whichever command finds it without one starts
// another, in the background.

#pragma once

#include "store/store.h"
#include "task/admission/host.h"

namespace mayfly::task {

// The hidden first argument of that supervisor.
inline constexpr std::string_view reattach_argument = "__reattach";

// Whether a new supervisor has anything to go on with.
bool is_away(const TaskRecord& record);

// The new supervisor shares the lock on `folder`, and keeps it.
Result<> reattach(const Host& host, const TaskRecord& record, const os::Dir& folder);

int reattach_main(os::Environment environment);

}  // namespace mayfly::task
