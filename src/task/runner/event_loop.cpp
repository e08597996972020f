#include "task/runner/event_loop.h"

#include <algorithm>

namespace mayfly::task {

Result<> Clock::wait(std::span<pollfd> watched, os::Deadline deadline) {
  const auto poll = [&] {
    return ::poll(watched.data(), watched.size(), os::milliseconds_until(deadline));
  };
  TRY(checked(os::retry(poll), "wait for the task"));
  return {};
}

Clock& system_clock() {
  static Clock clock;
  return clock;
}

EventLoop::Scope::Scope(EventLoop& loop, const std::vector<Service*>& services)
    : loop_(loop), outer_count_(loop.services_.size()) {
  for (Service* service : services) {
    if (service != nullptr) loop.services_.push_back(service);
  }
}

Result<> EventLoop::run_until(const std::function<bool()>& is_done, os::Deadline deadline) {
  while (!is_done() && (!deadline || now() < *deadline)) {
    TRY(update_all());
    if (!is_done()) TRY(dispatch(deadline, -1));
  }
  return {};
}

Result<bool> EventLoop::wait_for(int fd, Duration timeout) {
  TRY(update_all());
  return dispatch(now() + timeout, fd);
}

Result<> EventLoop::update_all() {
  for (Service* service : services_) TRY(service->update());
  return {};
}

Result<bool> EventLoop::dispatch(os::Deadline deadline, int fd) {
  std::vector<pollfd> watched{readable(fd)};
  std::vector<size_t> bounds{watched.size()};
  for (Service* service : services_) {
    deadline = os::earlier(deadline, service->next_update());
    service->watch(watched);
    bounds.push_back(watched.size());
  }
  TRY(clock_.wait(watched, deadline));
  for (size_t index = 0; index < services_.size(); ++index) {
    const auto own = std::span(watched).subspan(bounds[index], bounds[index + 1] - bounds[index]);
    if (std::ranges::any_of(own, [](const pollfd& one) { return one.revents != 0; })) {
      TRY(services_[index]->on_ready(own));
    }
  }
  return watched.front().revents != 0;
}

}  // namespace mayfly::task
