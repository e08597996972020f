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
    : loop_(loop), services_(services) {
  std::erase(services_, nullptr);
  loop.services_.insert(loop.services_.end(), services_.begin(), services_.end());
}

EventLoop::Scope::~Scope() {
  for (Service* service : services_) std::erase(loop_.services_, service);
}

Result<> EventLoop::run_until(const std::function<bool()>& is_done, os::Deadline deadline) {
  while (!is_done() && (!deadline || now() < *deadline)) {
    if (waiter_ != nullptr) {
      TRY(waiter_->wait(is_done, deadline, -1));
      continue;
    }
    TRY(update_all());
    if (!is_done()) TRY(dispatch(deadline, -1));
  }
  return {};
}

Result<bool> EventLoop::wait_for(int fd, Duration timeout) {
  if (waiter_ != nullptr) {
    TRY(waiter_->wait([this, turn = turns_] { return turns_ != turn; }, now() + timeout, fd));
    pollfd watched = readable(fd);
    return ::poll(&watched, 1, 0) > 0;
  }
  TRY(update_all());
  return dispatch(now() + timeout, fd);
}

// A background job goes on in its update(), and may add and remove services there.
Result<> EventLoop::update_all() {
  for (Service* service : std::vector(services_)) {
    if (std::ranges::count(services_, service) > 0) TRY(service->update());
  }
  return {};
}

Result<bool> EventLoop::dispatch(os::Deadline deadline, int fd) {
  std::vector<pollfd> watched{readable(fd)};
  std::vector<size_t> bounds{watched.size()};
  const std::vector<Service*> services = services_;
  for (Service* service : services) {
    deadline = os::earlier(deadline, service->next_update());
    service->watch(watched);
    bounds.push_back(watched.size());
  }
  TRY(clock_.wait(watched, deadline));
  ++turns_;
  for (size_t index = 0; index < services.size(); ++index) {
    const auto own = std::span(watched).subspan(bounds[index], bounds[index + 1] - bounds[index]);
    if (std::ranges::any_of(own, [](const pollfd& one) { return one.revents != 0; })) {
      TRY(services[index]->on_ready(own));
    }
  }
  return watched.front().revents != 0;
}

}  // namespace mayfly::task
