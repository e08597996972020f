#include "sandbox/cgroup_places.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "model/units.h"
#include "os/dir.h"
#include "os/path.h"
#include "sandbox/census.h"
#include "sandbox/user_scope.h"

namespace mayfly::sandbox {
namespace {

constexpr std::string_view aside_name = "mayfly-supervisor";

std::string read_or_empty(const std::string& path) {
  return os::read_file_if_present(path, 64 * mebibyte).value_or(std::nullopt).value_or("");
}

bool lists(std::string_view list, char separator, std::string_view word) {
  return std::ranges::count(split(trim(list), separator), word) > 0;
}

std::string unescaped(std::string_view field) {
  return replace_all(replace_all(field, "\\040", " "), "\\134", "\\");
}

// Where the cgroup `path` is to be seen, in the hierarchy that has `controller`. Version 2 if that
// is empty. In a container, a mount often shows only a branch.
std::string mounted_at(const std::vector<std::string_view>& mounts, std::string_view controller,
                       std::string_view path) {
  std::string found;
  for (const std::string_view line : mounts) {
    const auto words = split(line, ' ');
    if (words.size() < 10) continue;
    const std::string_view type = words[words.size() - 3];
    const bool fits = controller.empty() ? type == "cgroup2"
                                         : type == "cgroup" && lists(words.back(), ',', controller);
    const std::string root = unescaped(words[3]);
    if (!fits || !os::is_within(path, root)) continue;
    found = os::absolute(fmt::format("./{}", path.substr(root.size())), unescaped(words[4]));
  }
  return found;
}

CgroupParts read_own_cgroups() {
  return own_cgroups(read_or_empty("/proc/self/cgroup"), read_or_empty("/proc/self/mountinfo"));
}

bool is_writable(const CgroupPart& part) {
  return ::access(part.path.c_str(), W_OK) == 0 &&
         (!part.is_v2 || ::access(part.file("cgroup.procs").c_str(), W_OK) == 0);
}

std::vector<CgroupJob> controllers_in(const CgroupPart& part, std::string_view file) {
  std::vector<CgroupJob> jobs;
  const std::string listed = part.read(file);
  for (const CgroupJob job : {CgroupJob::memory, CgroupJob::pids}) {
    if (lists(listed, ' ', to_name(job))) jobs.push_back(job);
  }
  return jobs;
}

CgroupPart above(const CgroupPart& part) {
  return {.is_v2 = part.is_v2, .path = std::string(os::parent_of(part.path))};
}

bool is_ours(std::string_view process) {
  const auto status = parse_process_status(read_or_empty(fmt::format("/proc/{}/stat", process)));
  return status && (status->pid == ::getpid() || status->parent == ::getpid());
}

UnifiedFacts facts_of(const CgroupPart& own, const os::Environment& user) {
  CgroupPart top = own;
  while (::access(above(top).file("cgroup.controllers").c_str(), F_OK) == 0 && top.path != "/") {
    top = above(top);
  }
  UnifiedFacts facts{.is_writable = is_writable(own),
                     .host_has_controllers = !controllers_in(top, "cgroup.controllers").empty()};
  if (!facts.host_has_controllers) return facts;
  facts.has_controllers = !controllers_in(own, "cgroup.controllers").empty();
  facts.children_have_controllers = !controllers_in(own, "cgroup.subtree_control").empty();
  const std::string members = own.read("cgroup.procs");
  facts.is_alone = std::ranges::all_of(split(members, '\n'), is_ours);
  facts.can_ask_systemd = !is_own_scope(own.path) && can_ask_for_scope(user);
  return facts;
}

// Without `init`, a scope is supposed and not asked for.
CgroupParts places(const os::Environment& user, std::optional<pid_t> init) {
  CgroupParts parts = read_own_cgroups();
  std::optional<CgroupPart> unified;
  if (!parts.empty() && parts.back().is_v2) unified = parts.back();
  std::erase_if(parts, [](const CgroupPart& part) { return part.is_v2 || !is_writable(part); });
  std::vector<CgroupJob> missing{CgroupJob::cpu, CgroupJob::memory, CgroupJob::pids,
                                 CgroupJob::freezer};
  std::erase_if(missing, [&](CgroupJob job) { return part_for(parts, job) != nullptr; });
  if (!unified || missing.empty()) return parts;
  if (os::name_of(unified->path) == aside_name) unified = above(*unified);

  const UnifiedWay way = choose_way(facts_of(*unified, user));
  if (way == UnifiedWay::none) return parts;
  if (way == UnifiedWay::scope && init) {
    (void)enter_user_scope(user, *init);  // Either way, what counts is where the caller now is.
    return places({}, init);
  }
  const std::vector<CgroupJob> controllers = controllers_in(
      *unified, way == UnifiedWay::as_it_is ? "cgroup.subtree_control" : "cgroup.controllers");
  for (const CgroupJob job : missing) {
    if (job == CgroupJob::cpu || job == CgroupJob::freezer || way == UnifiedWay::scope ||
        std::ranges::count(controllers, job) > 0) {
      unified->jobs.push_back(job);
    }
  }
  if (!unified->jobs.empty()) parts.push_back(*unified);
  if (way == UnifiedWay::step_aside) {
    parts.push_back({true, {CgroupJob::aside}, unified->file(aside_name)});
  }
  return parts;
}

Result<> move_members(const CgroupPart& from, const CgroupPart& to, bool only_ours) {
  const std::string members = from.read("cgroup.procs");
  for (const std::string_view process : split(members, '\n')) {
    if (only_ours && !is_ours(process)) continue;
    const Result<> moved = to.write("cgroup.procs", process);
    if (!moved && moved.error().system_error != ESRCH) return moved;
  }
  return {};
}

}  // namespace

bool CgroupPart::does(CgroupJob job) const {
  return std::ranges::count(jobs, job) > 0;
}

std::string CgroupPart::file(std::string_view name) const {
  return os::join(path, name);
}

std::string CgroupPart::read(std::string_view name) const {
  return read_or_empty(file(name));
}

Result<> CgroupPart::write(std::string_view name, std::string_view content) const {
  return os::write_setting(file(name), content);
}

const CgroupPart* part_for(const CgroupParts& parts, CgroupJob job) {
  const auto found = std::ranges::find_if(parts, [&](const auto& part) { return part.does(job); });
  return found == parts.end() ? nullptr : &*found;
}

CgroupParts own_cgroups(std::string_view membership, std::string_view mounts) {
  std::vector<std::string_view> lines = split(mounts, '\n');
  std::erase_if(lines, [](auto line) { return line.find(" - cgroup") == std::string_view::npos; });
  CgroupParts parts;
  for (const std::string_view line : split(membership, '\n')) {
    const auto [controllers, path] = cut(cut(line, ':').second, ':');
    CgroupPart part{.is_v2 = controllers.empty()};
    for (const CgroupJob job :
         {CgroupJob::cpu, CgroupJob::memory, CgroupJob::pids, CgroupJob::freezer}) {
      if (lists(controllers, ',', job == CgroupJob::cpu ? "cpuacct" : to_name(job))) {
        part.jobs.push_back(job);
      }
    }
    // A path that leads up lies outside the caller's cgroup namespace.
    if ((!part.is_v2 && part.jobs.empty()) || lists(path, '/', "..")) continue;
    part.path = mounted_at(lines, cut(controllers, ',').first, path);
    if (!part.path.empty()) parts.push_back(std::move(part));
  }
  std::ranges::stable_sort(parts, {}, &CgroupPart::is_v2);
  return parts;
}

UnifiedWay choose_way(const UnifiedFacts& facts) {
  if (facts.is_writable && facts.children_have_controllers) return UnifiedWay::as_it_is;
  if (facts.is_writable && facts.has_controllers && facts.is_alone) return UnifiedWay::step_aside;
  if (facts.host_has_controllers && facts.can_ask_systemd) return UnifiedWay::scope;
  return facts.is_writable ? UnifiedWay::as_it_is : UnifiedWay::none;
}

CgroupParts foresee_places(const os::Environment& user) {
  return places(user, std::nullopt);
}

CgroupParts find_places(const os::Environment& user, pid_t init) {
  return places(user, init);
}

Result<> step_aside(const CgroupPart& aside, const std::vector<CgroupJob>& jobs) {
  if (::mkdir(aside.path.c_str(), 0755) < 0 && errno != EEXIST) {
    return fail_errno("make", aside.path);
  }
  TRY(move_members(above(aside), aside, true));
  Strings changes;
  for (const CgroupJob job : {CgroupJob::memory, CgroupJob::pids}) {
    if (std::ranges::count(jobs, job) > 0) changes.push_back(fmt::format("+{}", to_name(job)));
  }
  return above(aside).write("cgroup.subtree_control", joined(changes, " "));
}

Result<> step_back(const CgroupPart& aside) {
  const CgroupPart home = above(aside);
  struct stat found{};
  // A folder has two links, and one for each folder in it. A scope goes as a whole, by itself.
  if (::access(aside.path.c_str(), F_OK) < 0 || is_own_scope(home.path) ||
      ::stat(home.path.c_str(), &found) < 0 || found.st_nlink > 3) {
    return {};
  }
  for (const CgroupJob job : controllers_in(home, "cgroup.subtree_control")) {
    TRY(home.write("cgroup.subtree_control", fmt::format("-{}", to_name(job))));
  }
  TRY(move_members(aside, home, false));
  TRY(checked(::rmdir(aside.path.c_str()), "remove", aside.path));
  return {};
}

}  // namespace mayfly::sandbox
