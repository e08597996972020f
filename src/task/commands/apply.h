// `mayfly apply`: merges delivered work into the working tree at host.directory, wholly or not at
// all. See docs/reference/apply.md.

#pragma once

#include <string>

#include "store/store.h"
#include "task/admission/host.h"

namespace mayfly::task {

struct Applied {
  TaskRecord record;
  Strings report;  // Sentences for the user, with file names as the task wrote them.
};

// From its first change to the checkout on, the process ignores the signals that ask it to end.
Result<Applied> apply(const Host& host, store::Store& store, const std::string& handle);

}  // namespace mayfly::task
