// The parcel's memory/: a copy of the store, with only what a resume needs.

#pragma once

#include "pod/site.h"
#include "store/store.h"

namespace mayfly::pod {

// The task may be live. Its files are then those of its latest checkpoint.
Result<> write_memory(const Site& site, store::Store& store);

// Makes the store from it, with the task held and its files in place. Returns the number of the run
// that wrote it.
Result<int64_t> recall_memory(const Site& site);

}  // namespace mayfly::pod
