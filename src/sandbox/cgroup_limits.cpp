// The limits and counters of cgroup.h, in the words of each version.

#include <sys/sysinfo.h>

#include "sandbox/cgroup.h"
#include "sandbox/proc_stats.h"

namespace mayfly::sandbox {
namespace {

uint64_t number_in(const CgroupPart& part, std::string_view file) {
  return parse_integer<uint64_t>(trim(part.read(file))).value_or(0);
}

bool host_has_swap() {
  struct sysinfo host{};
  return ::sysinfo(&host) < 0 || host.totalswap > 0;
}

// The files for swap are absent if the kernel does not account for it.
bool limit_memory(const CgroupPart& part, const std::string& bytes) {
  if (!part.is_v2) {
    return part.write("memory.limit_in_bytes", bytes) &&
           (part.write("memory.memsw.limit_in_bytes", bytes) ||
            part.write("memory.swappiness", "0")) &&
           part.write("memory.oom_control", "0");  // Inherited; 1 would hang the task at its limit.
  }
  return (part.write("memory.swap.max", "0") || !host_has_swap()) &&
         part.write("memory.max", bytes);
}

}  // namespace

void set_cgroup_limits(CgroupPart& part, uint64_t memory, uint64_t processes) {
  std::erase_if(part.roles, [&](CgroupRole role) {
    if (role == CgroupRole::memory) return !limit_memory(part, std::to_string(memory));
    return role == CgroupRole::pids && !part.write("pids.max", std::to_string(processes));
  });
}

std::chrono::microseconds Cgroup::cpu() const {
  const CgroupPart* part = part_for(parts_, CgroupRole::cpu);
  if (part == nullptr) return {};
  return std::chrono::microseconds(part->is_v2 ? sum_of(part->read("cpu.stat"), {"usage_usec"})
                                               : number_in(*part, "cpuacct.usage") / 1000);
}

uint64_t Cgroup::memory() const {
  const CgroupPart* part = part_for(parts_, CgroupRole::memory);
  if (part == nullptr) return 0;
  const std::string counters = part->read("memory.stat");
  return part->is_v2 ? sum_of(counters, {"anon", "shmem"})
                     : sum_of(counters, {"total_rss", "total_shmem", "total_swap"});
}

uint64_t Cgroup::processes() const {
  const CgroupPart* part = part_for(parts_, CgroupRole::pids);
  if (part == nullptr) return 0;
  const uint64_t peak = number_in(*part, "pids.peak");
  return peak > 0 ? peak : number_in(*part, "pids.current");
}

bool Cgroup::ran_out_of_memory() const {
  const CgroupPart* part = part_for(parts_, CgroupRole::memory);
  return part != nullptr &&
         sum_of(part->read(part->is_v2 ? "memory.events" : "memory.oom_control"), {"oom_kill"}) > 0;
}

bool Cgroup::was_refused_a_process() const {
  const CgroupPart* part = part_for(parts_, CgroupRole::pids);
  return part != nullptr && sum_of(part->read("pids.events"), {"max"}) > 0;
}

}  // namespace mayfly::sandbox
