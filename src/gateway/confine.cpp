#include "gateway/confine.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/securebits.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>

#include <seccomp.h>

#include "os/capabilities.h"
#include "os/text.h"

namespace mayfly::gateway {
namespace {

// A name that this architecture lacks is passed over. Every other call fails with EPERM.
constexpr std::string_view plain_calls =
    "accept4 connect getsockname getsockopt setsockopt shutdown recvfrom recvmsg sendmsg sendto "
    "read write writev close pipe2 splice epoll_ctl epoll_wait epoll_pwait "
    "brk munmap mremap madvise futex getrandom getpid gettid clock_gettime gettimeofday time "
    "rt_sigprocmask rt_sigreturn sigaltstack restart_syscall sched_yield exit exit_group";

struct Condition {
  const char* call;
  unsigned argument;
  uint64_t mask;
  uint64_t value;
};

constexpr uint64_t whole_int = UINT32_MAX;
constexpr auto conditional_calls = std::to_array<Condition>({
    {"mmap", 2, PROT_EXEC, 0},
    {"mprotect", 2, PROT_EXEC, 0},
    {"fcntl", 1, whole_int, F_SETPIPE_SZ},
    {"ioctl", 1, whole_int, SIOCOUTQNSD},
});

// What os::make_socket passes for TCP.
constexpr uint64_t tcp_socket_type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

Result<> load_filter() {
  const std::unique_ptr<void, void (*)(void*)> filter(::seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                      ::seccomp_release);
  int error = filter ? 0 : -ENOMEM;
  const auto allow = [&](const std::string& name, std::initializer_list<scmp_arg_cmp> tests) {
    const int call = ::seccomp_syscall_resolve_name(name.c_str());
    if (error != 0 || call < 0) return;
    error = ::seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call,
                                     static_cast<unsigned>(tests.size()), tests.begin());
  };
  for (const std::string_view name : split(plain_calls, ' ')) allow(std::string(name), {});
  for (const auto& [call, argument, mask, value] : conditional_calls) {
    allow(call, {{argument, SCMP_CMP_MASKED_EQ, mask, value}});
  }
  for (const int family : {AF_INET, AF_INET6}) {
    allow("socket", {{0, SCMP_CMP_EQ, static_cast<uint64_t>(family)},
                     {1, SCMP_CMP_EQ, tcp_socket_type},
                     {2, SCMP_CMP_EQ, 0}});
  }
  errno = -(error != 0 ? error : ::seccomp_load(filter.get()));
  if (errno != 0) return fail_errno("load the gateway's system-call filter");
  return {};
}

Result<> become(uid_t id) {
  TRY(checked(::setgroups(0, nullptr), "give up root's groups"));
  TRY(checked(::setresgid(id, id, id), "give up root's group"));
  // The capabilities are needed a little longer, to drop them for good.
  TRY(checked(::prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), "keep capabilities"));
  TRY(checked(::setresuid(id, id, id), "give up root's id"));
  return {};
}

// The network namespace stays the host's, which is where the gateway dials from.
Result<> enter_empty_root(bool is_root) {
  TRY(checked(::unshare(is_root ? CLONE_NEWNS : CLONE_NEWUSER | CLONE_NEWNS),
              "make the gateway's namespaces"));
  TRY(checked(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "detach the mounts"));
  TRY(checked(
      ::mount("empty", "/proc", "tmpfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
      "mount the gateway's root"));
  TRY(checked(::chdir("/proc"), "enter the gateway's root"));
  TRY(checked(::syscall(SYS_pivot_root, ".", "."), "enter the gateway's root"));
  TRY(checked(::umount2(".", MNT_DETACH), "leave the host's files"));
  return {};
}

}  // namespace

Result<> confine(std::optional<uid_t> run_as) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);

  TRY(enter_empty_root(run_as.has_value()));
  if (run_as) TRY(become(*run_as));
  TRY(os::drop_capabilities());
  // A change of ids resets these two.
  TRY(checked(::prctl(PR_SET_DUMPABLE, 0UL), "close the gateway to other processes"));
  TRY(checked(::prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the gateway to the supervisor"));
  return load_filter();
}

}  // namespace mayfly::gateway
