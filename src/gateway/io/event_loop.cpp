#include "gateway/io/event_loop.h"

#include <sys/epoll.h>

#include <array>

namespace mayfly::gateway {
namespace {

// Busy actors must not keep the loop from looking at the other descriptors.
constexpr int steps_between_polls = 512;

}  // namespace

void Waker::wake() const {
  if (loop == nullptr) return;
  const auto found = loop->actors_.find(id);
  if (found != loop->actors_.end() && !std::exchange(found->second->queued_, true)) {
    loop->ready_.push_back(id);
  }
}

Actor::Actor(EventLoop& loop) : self_{&loop, ++loop.last_id_} {}

Actor::~Actor() {
  self_.loop->alarms_.erase({alarm_, self_.id});
}

Time Actor::now() const {
  return self_.loop->now_;
}

void Actor::wake_at(Time time) {
  self_.loop->alarms_.erase({std::exchange(alarm_, time), self_.id});
  self_.loop->alarms_.emplace(time, self_.id);
}

FdWatch::FdWatch(EventLoop& loop, os::Fd descriptor, Waker first_owner)
    : owner(first_owner), loop_(loop), fd_(std::move(descriptor)) {
  epoll_event event{EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = this}};
  broken = ::epoll_ctl(loop_.poller_.get(), EPOLL_CTL_ADD, fd(), &event) != 0;
  ++loop_.watches_;
}

FdWatch::~FdWatch() {
  // Closing is not enough while another process has a copy.
  ::epoll_ctl(loop_.poller_.get(), EPOLL_CTL_DEL, fd(), nullptr);
  --loop_.watches_;
}

Result<std::unique_ptr<EventLoop>> EventLoop::create() {
  os::Fd poller = TRY(os::own(::epoll_create1(EPOLL_CLOEXEC), "make an epoll instance"));
  return std::unique_ptr<EventLoop>(new EventLoop(std::move(poller)));
}

Result<> EventLoop::run() {
  stopped_ = false;
  for (;;) {
    step_ready();
    if (stopped_ || actors_.empty()) return {};
    TRY(poll());
  }
}

void EventLoop::clear() {
  // An actor's destructor may wake others, so the map must be whole while it runs.
  while (!actors_.empty()) actors_.extract(actors_.begin());
}

void EventLoop::wake_all() {
  for (const auto& [id, actor] : actors_) actor->waker().wake();
}

void EventLoop::step_ready() {
  for (int steps = 0; steps < steps_between_polls && !ready_.empty() && !stopped_; ++steps) {
    const uint64_t id = ready_.front();
    ready_.pop_front();
    const auto found = actors_.find(id);
    if (found == actors_.end()) continue;
    Actor& actor = *found->second;
    actor.queued_ = false;
    if (actor.step() == StepResult::done) actors_.extract(id);
  }
}

Result<> EventLoop::poll() {
  int timeout = ready_.empty() ? -1 : 0;
  if (timeout < 0 && !alarms_.empty()) timeout = os::milliseconds_until(alarms_.begin()->first);
  std::array<epoll_event, 128> events;
  const int count = TRY(checked(
      os::retry([&] { return ::epoll_wait(poller_.get(), events.data(), events.size(), timeout); }),
      "wait for sockets"));
  now_ = os::Clock::now();
  for (const epoll_event& event : std::span(events).first(static_cast<size_t>(count))) {
    FdWatch& watch = *static_cast<FdWatch*>(event.data.ptr);
    watch.broken |= (event.events & EPOLLERR) != 0;
    watch.hung_up |= (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    watch.readable |= (event.events & EPOLLIN) != 0 || watch.hung_up;
    watch.writable |= (event.events & (EPOLLOUT | EPOLLHUP | EPOLLERR)) != 0;
    watch.owner.wake();
  }
  while (!alarms_.empty() && alarms_.begin()->first <= now_) {
    Waker{this, alarms_.begin()->second}.wake();
    alarms_.erase(alarms_.begin());
  }
  return {};
}

}  // namespace mayfly::gateway
