// Who a task is, to itself and to the host.
//
// An ordinary user's task has that user's ids on both sides. Root's task is user 1000 inside and
// has its own id on the host, which owns nothing. It then gets its files through id-mapped mounts,
// on which the owner's files appear to be the task's.

#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>
#include <vector>

#include "os/fd.h"
#include "sandbox/sandbox_config.h"

namespace mayfly::sandbox {

struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;
  uid_t host_uid = 0;
  gid_t host_gid = 0;
  bool from_root = false;
};

Result<Identity> choose_identity();

// The id for a task of root's, given /proc/self/uid_map and the supervisor's process id. Nothing
// if the map has no room for one.
std::optional<uid_t> spare_id(std::string_view id_map, pid_t supervisor);

// Writes the maps of the user namespace that `process` has just made.
Result<> map_identity(pid_t process, const Identity& identity);

// As root: a detached mount for each of the config's host paths, in order.
Result<std::vector<os::Fd>> open_id_mapped_sources(const SandboxConfig& sandbox_config,
                                                   const Identity& identity);

}  // namespace mayfly::sandbox
