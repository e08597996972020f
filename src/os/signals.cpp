#include "os/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

namespace mayfly::os {

Result<Signals> Signals::watch(std::initializer_list<int> numbers) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int number : numbers) {
    // One that the parent set to be ignored, as nohup does, stays so.
    struct sigaction current{};
    ::sigaction(number, nullptr, &current);
    if (current.sa_handler != SIG_IGN) ::sigaddset(&set, number);
  }
  TRY(checked(::sigprocmask(SIG_BLOCK, &set, nullptr), "block signals"));
  return Signals(TRY(own(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals")));
}

std::optional<int> Signals::next() const {
  signalfd_siginfo info{};
  if (::read(fd_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return static_cast<int>(info.ssi_signo);
}

}  // namespace mayfly::os
