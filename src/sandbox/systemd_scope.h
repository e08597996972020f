// Asks the user's systemd for a cgroup that is Mayfly's to divide. Systemd removes it, with all
// beneath it, when its last process ends.

#pragma once

#include <sys/types.h>

#include "os/environment.h"
#include "os/error.h"

namespace mayfly::sandbox {

bool can_ask_for_scope(const os::Environment& user);

// Returns once the caller and its child `init` are in a new scope.
Result<> enter_user_scope(const os::Environment& user, pid_t init);

bool is_own_scope(std::string_view cgroup);

}  // namespace mayfly::sandbox
