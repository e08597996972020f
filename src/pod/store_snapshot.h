// The transfer directory's memory/: a snapshot of the store with only what a resume needs.

#pragma once

#include "pod/context.h"
#include "store/store.h"

namespace mayfly::pod {

// The task may be live. Its files are then those of its latest checkpoint.
Result<> write_snapshot(const PodContext& context, store::Store& store);

// Makes the store from it, with the task held and its files in place. Returns the number of the run
// that wrote it.
Result<int64_t> restore_snapshot(const PodContext& context);

}  // namespace mayfly::pod
