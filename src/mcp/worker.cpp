#include "mcp/worker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <memory>

#include "os/channel.h"
#include "os/process.h"

namespace mayfly::mcp {
namespace {

// An exception must not unwind into the child's copy of the server.
[[noreturn]] void be_worker(pid_t server, os::Channel channel,
                            const std::function<Reply(const ProgressCallback&)>& work) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const os::Fd null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  if (::getppid() != server || null.get() < 0 || ::dup2(null.get(), STDIN_FILENO) < 0 ||
      ::dup2(null.get(), STDOUT_FILENO) < 0) {
    std::_Exit(1);
  }
  const Reply reply = work([&](std::string_view text) {
    (void)channel.send<CallUpdate>(ProgressNote{std::string(text)});
  });
  std::_Exit(channel.send<CallUpdate>(reply) ? 0 : 1);
}

struct Worker {
  os::Child child;
  os::Channel channel;
};

}  // namespace

Result<PendingReply> start_worker(const std::function<Reply(const ProgressCallback&)>& work) {
  os::FdPair sockets = TRY(os::make_socket_pair());
  os::Fd ready = TRY(os::duplicate(sockets.first.get()));
  const pid_t server = ::getpid();
  const pid_t pid = TRY(checked(::fork(), "start a process for the call"));
  if (pid == 0) be_worker(server, os::Channel(std::move(sockets.second)), work);

  auto worker = std::make_shared<Worker>();
  worker->child = os::Child(pid, TRY(os::own(::syscall(SYS_pidfd_open, pid, 0), "watch a call")));
  worker->channel = os::Channel(std::move(sockets.first));
  return PendingReply{std::move(ready), [worker](const os::Fd& /*ready*/) {
                        return worker->channel.receive<CallUpdate>().value_or(Reply{
                            "The process for this call died, perhaps after it took effect.", true});
                      }};
}

}  // namespace mayfly::mcp
