// A container's /proc has covered parts, so the kernel gives a workbench in it no new one. In a pod
// the workbench then has the pod's. The processes that are there already are covered. Of later ones
// it can read the name and little else, because it has a user namespace of its own.
//
// Its processes are listed there by other ids than those that they know each other by.

#pragma once

#include <sys/types.h>

#include "sandbox/mounter.h"

namespace mayfly::sandbox {

// These are for init.
Result<> share_proc(const Mounter& mounter);

// The name in /proc of the process or thread that init knows by `id`.
std::string name_in_proc(pid_t id);

}  // namespace mayfly::sandbox
