#include "sandbox/diagnosis.h"

#include <array>
#include <cerrno>

#include "os/dir.h"
#include "os/text.h"

namespace mayfly::sandbox {
namespace {

struct StepName {
  const char* code;
  const char* what;
};

constexpr std::array<StepName, 9> step_names{{
    {"sandbox.namespaces", "namespaces"},
    {"sandbox.identity", "user namespace"},
    {"sandbox.lending", "files"},
    {"sandbox.mounts", "mounts"},
    {"sandbox.overlay", "copy-on-write mount"},
    {"sandbox.proc", "own /proc"},
    {"sandbox.network", "network namespace"},
    {"sandbox.privileges", "loss of privileges"},
    {"sandbox.filter", "seccomp filter"},
}};

std::string setting(const std::string& name) {
  const auto content = os::read_file_if_present("/proc/sys/kernel/" + name, 64);
  return content && *content ? std::string(trim(**content)) : "";
}

}  // namespace

std::string remedy(Step step, int system_error, const HostSettings& host) {
  const bool denied = system_error == EPERM || system_error == EACCES;
  if (system_error == ENOSYS) return "Mayfly needs Linux 5.12 or later, or 5.19 when run as root.";
  if (denied && step <= Step::mounts && step != Step::lending && host.apparmor_restricts == "1") {
    return "AppArmor keeps this program from using user namespaces. Load a profile that grants "
           "`userns` to mayfly alone; docs/troubleshooting.md has one.";
  }
  switch (step) {
    case Step::namespaces:
    case Step::identity:
      if (system_error == ENOSPC) {
        return "The limit on namespaces is reached, or is zero. Raise user.max_user_namespaces, or "
               "whichever of /proc/sys/user/max_*_namespaces is too low.";
      }
      if (system_error == EAGAIN) return "Raise the limit on processes (`ulimit -u`).";
      if (denied && host.userns_clone == "0") {
        return "User namespaces are off. Set the sysctl kernel.unprivileged_userns_clone to 1.";
      }
      return "Mayfly needs user namespaces. In a container, use a seccomp profile that permits "
             "them, and as its root keep CAP_SETFCAP; in another workbench, set "
             "environment.nesting.";
    case Step::lending:
      return "As root, Mayfly needs CAP_SYS_ADMIN and a store on a file system with id-mapped "
             "mounts, such as ext4, XFS or Btrfs. Run it as an ordinary user, or move MAYFLY_HOME.";
    case Step::overlay:
      return "Overlayfs needs MAYFLY_HOME on a local file system that is not itself an overlay, "
             "and folders to mount that have no other mount beneath them.";
    case Step::proc:
      return "Part of the host's /proc is covered, as in most containers, so the kernel gives no "
             "new one. With Docker, use --security-opt systempaths=unconfined.";
    case Step::filter: return "Mayfly needs a kernel built with CONFIG_SECCOMP_FILTER.";
    default:
      return "A security module or a container's profile may forbid it; see the kernel's log.";
  }
}

Failure explain(Step step, Error cause) {
  if (cause.code.starts_with("sandbox.")) return Failure(std::move(cause));
  const StepName& name = step_names.at(static_cast<size_t>(step));
  const HostSettings host{setting("apparmor_restrict_unprivileged_userns"),
                          setting("unprivileged_userns_clone")};
  return fail(name.code,
              std::string("cannot set up the workbench's ") + name.what + ": " + cause.message,
              remedy(step, cause.system_error, host));
}

}  // namespace mayfly::sandbox
