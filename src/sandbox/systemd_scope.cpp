#include "sandbox/systemd_scope.h"

#include <unistd.h>

#include <fmt/core.h>

#include "os/digest.h"
#include "os/dir.h"
#include "os/path.h"
#include "os/process.h"
#include "os/search_path.h"

namespace mayfly::sandbox {
namespace {

constexpr Duration systemd_timeout = std::chrono::seconds(3);

std::optional<std::string> find_busctl(const os::Environment& user) {
  return os::find_host_program("busctl", user);
}

bool is_in_unit(pid_t process, const std::string& unit) {
  const auto cgroups = os::read_file_if_present(fmt::format("/proc/{}/cgroup", process), 65536);
  return cgroups.value_or(std::nullopt).value_or("").find(unit) != std::string::npos;
}

}  // namespace

bool can_ask_for_scope(const os::Environment& user) {
  const std::string folder = os::value_of(user, "XDG_RUNTIME_DIR");
  struct stat bus{};
  // After su, the variable may still name another user's folder.
  return folder.starts_with('/') && ::stat(os::join(folder, "bus").c_str(), &bus) == 0 &&
         bus.st_uid == ::geteuid() && ::access(os::join(folder, "systemd").c_str(), F_OK) == 0 &&
         find_busctl(user);
}

Result<> enter_user_scope(const os::Environment& user, pid_t init) {
  const std::string unit = fmt::format("mayfly-{}.scope", os::to_hex(os::random_bytes(6)));
  const std::string call = fmt::format(
      "busctl --user --quiet call org.freedesktop.systemd1 /org/freedesktop/systemd1 "
      "org.freedesktop.systemd1.Manager StartTransientUnit ssa(sv)a(sa(sv)) {} fail "
      "3 PIDs au 2 {} {} Delegate b true CollectMode s inactive-or-failed 0",
      unit, ::getpid(), init);
  os::Command command{.program = find_busctl(user).value_or(""),
                      .environment = {{"XDG_RUNTIME_DIR", os::value_of(user, "XDG_RUNTIME_DIR")}}};
  for (const std::string_view word : split(call, ' ')) command.arguments.emplace_back(word);
  const os::Clock::time_point deadline = os::Clock::now() + systemd_timeout;
  const os::Output answer = TRY(TRY(os::AsyncCommand::start(command)).finish(65536, deadline));
  if (!answer.status.ok())
    return fail(ErrorCode::sandbox_scope, "systemd made no scope: " + answer.err);

  // The answer says only that the job is queued.
  while (!is_in_unit(::getpid(), unit) || !is_in_unit(init, unit)) {
    if (os::Clock::now() > deadline)
      return fail(ErrorCode::sandbox_scope, "systemd did not start " + unit);
    ::usleep(500);
  }
  return {};
}

bool is_own_scope(std::string_view cgroup) {
  return os::name_of(cgroup).starts_with("mayfly-") && cgroup.ends_with(".scope");
}

}  // namespace mayfly::sandbox
