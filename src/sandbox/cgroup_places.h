// Where a task's cgroups can be made: beneath the caller's own, or in a scope that the user's
// systemd makes for the purpose.
//
// Version 2 gives controllers only to the children of a cgroup that holds no process. So where the
// supervisor has its cgroup to itself, it steps aside into a child. It never moves a stranger.

#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "model/names.h"
#include "os/environment.h"
#include "os/error.h"
#include "os/text.h"

namespace mayfly::sandbox {

// What a cgroup is there for. One with `aside` holds the supervisor, and none of the task.
enum class CgroupJob { cpu, memory, pids, freezer, aside };
constexpr auto names_of(CgroupJob) {
  return name_list("cpu", "memory", "pids", "freezer", "aside");
}

// A cgroup in one hierarchy.
struct CgroupPart {
  bool is_v2 = false;
  std::vector<CgroupJob> jobs;
  std::string path;

  bool does(CgroupJob job) const;
  std::string file(std::string_view name) const;
  std::string read(std::string_view name) const;  // Empty if it cannot be read.
  Result<> write(std::string_view name, std::string_view content) const;

  bool operator==(const CgroupPart&) const = default;
};

using CgroupParts = std::vector<CgroupPart>;

const CgroupPart* part_for(const CgroupParts& parts, CgroupJob job);

// From /proc/self/cgroup and /proc/self/mountinfo. The one of version 2 is last, and has no jobs.
CgroupParts own_cgroups(std::string_view membership, std::string_view mounts);

struct UnifiedFacts {
  bool is_writable = false;
  bool host_has_controllers = false;  // Those for memory or processes, here and below.
  bool has_controllers = false;
  bool children_have_controllers = false;
  bool is_alone = false;
  bool can_ask_systemd = false;
};

enum class UnifiedWay { none, as_it_is, step_aside, scope };

UnifiedWay choose_way(const UnifiedFacts& facts);

// The cgroups to make children of, each with the jobs that its child would do. Changes nothing.
CgroupParts foresee_places(const os::Environment& user);

// The same, after moving the caller and its child `init` to a scope if that is needed. A part with
// the job `aside` is one to step aside into, before the controllers of its parent can be used.
CgroupParts find_places(const os::Environment& user, pid_t init);

// Moves the caller and its children into `aside`, and enables the controllers for `jobs` beside it.
Result<> step_aside(const CgroupPart& aside, const std::vector<CgroupJob>& jobs);

// Undoes that, unless another cgroup beside `aside` still needs the controllers.
Result<> step_back(const CgroupPart& aside);

}  // namespace mayfly::sandbox
