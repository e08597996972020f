// A resume has the task's lock long before it records the task as live. A command that waited for
// that lock would wait for the whole run, and then act on work that its user has never seen. So a
// resume announces itself first, with a second lock that others can test without taking it.

#pragma once

#include <string>

#include "store/store.h"

namespace mayfly::task {

// Until the result is closed.
Result<os::Dir> announce_resume(const store::Store& store, const std::string& id);

Result<> refuse_if_resuming(const store::Store& store, const std::string& id);

}  // namespace mayfly::task
