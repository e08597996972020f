// A changing set of descriptors, as one that a Service can wait on.

#pragma once

#include <sys/epoll.h>

#include "os/fd.h"

namespace mayfly::task {

class Poller {
 public:
  static Result<Poller> open() {
    Poller poller;
    poller.fd_ = TRY(os::own(::epoll_create1(EPOLL_CLOEXEC), "make a poller"));
    return poller;
  }

  // Readable while any of the set is. Closing a descriptor takes it out.
  int fd() const { return fd_.get(); }

  Result<> add(int watched) const {
    epoll_event wanted{.events = EPOLLIN};
    TRY(checked(::epoll_ctl(fd_.get(), EPOLL_CTL_ADD, watched, &wanted), "watch a descriptor"));
    return {};
  }

 private:
  os::Fd fd_;
};

}  // namespace mayfly::task
