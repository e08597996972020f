// A single-threaded epoll event loop. Each connection and each request is an Actor: a state machine
// whose step() does what can be done now and returns. Actors share plain data and wake one another,
// but never call one another, so none is re-entered or destroyed while it runs.

#pragma once

#include <deque>
#include <memory>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "os/clock.h"
#include "os/fd.h"

namespace mayfly::gateway {

class EventLoop;
class Socket;
using Time = os::Clock::time_point;

// Asks for an actor to be stepped. It may outlive the actor.
struct Waker {
  EventLoop* loop = nullptr;
  uint64_t id = 0;

  void wake() const;
  auto operator<=>(const Waker&) const = default;
};

enum class StepResult { wait, done };

class Actor {
 public:
  explicit Actor(EventLoop& loop);
  Actor(const Actor&) = delete;
  Actor& operator=(const Actor&) = delete;
  virtual ~Actor();

  // May be called at any time, with nothing new to do.
  virtual StepResult step() = 0;

  Waker waker() const { return self_; }
  Time now() const;

  // Replaces any earlier alarm.
  void wake_at(Time time);

 private:
  friend class EventLoop;
  friend struct Waker;

  Waker self_;
  Time alarm_;
  bool queued_ = false;
};

// A descriptor, and what is known of its readiness. Whoever meets EAGAIN clears the flag; the loop
// sets it again and wakes the owner.
class FdWatch {
 public:
  FdWatch(EventLoop& loop, os::Fd descriptor, Waker first_owner);
  FdWatch(const FdWatch&) = delete;
  FdWatch& operator=(const FdWatch&) = delete;
  ~FdWatch();

  int fd() const { return fd_.get(); }

  Waker owner;
  bool readable = false;
  bool writable = false;
  bool hung_up = false;  // The peer will send no more than it has.
  bool broken = false;   // Nothing more can be sent.

 protected:
  EventLoop& loop() const { return loop_; }

 private:
  EventLoop& loop_;
  os::Fd fd_;
};

class EventLoop {
 public:
  static Result<std::unique_ptr<EventLoop>> create();
  ~EventLoop() { clear(); }

  template <class T, class... Arguments>
  T& start(Arguments&&... arguments) {
    auto actor = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    T& started = *actor;
    actors_.emplace(started.waker().id, std::move(actor));
    started.waker().wake();
    return started;
  }

  // Until stop() is called or no actor is left.
  Result<> run();
  void stop() { stopped_ = true; }

  // Destroys every actor.
  void clear();

  void wake_all();

  size_t watches() const { return watches_; }
  const std::unordered_set<Socket*>& sockets() const { return sockets_; }

 private:
  friend class Actor;
  friend class Socket;
  friend class FdWatch;
  friend struct Waker;

  explicit EventLoop(os::Fd poller) : poller_(std::move(poller)) {}
  void step_ready();
  Result<> poll();

  os::Fd poller_;
  Time now_ = os::Clock::now();
  uint64_t last_id_ = 0;
  size_t watches_ = 0;
  std::unordered_set<Socket*> sockets_;
  bool stopped_ = false;
  std::deque<uint64_t> ready_;
  std::set<std::pair<Time, uint64_t>> alarms_;
  std::unordered_map<uint64_t, std::unique_ptr<Actor>> actors_;
};

// A share of a limited total, given back when its holder ends.
class ResourceShare {
 public:
  explicit ResourceShare(size_t& total) : total_(total) {}
  ResourceShare(const ResourceShare&) = delete;
  ResourceShare& operator=(const ResourceShare&) = delete;
  ~ResourceShare() { total_ -= held_; }

  bool grow(size_t amount, size_t limit) {
    if (total_ + amount > limit) return false;
    total_ += amount;
    held_ += amount;
    return true;
  }

 private:
  size_t& total_;
  size_t held_ = 0;
};

}  // namespace mayfly::gateway
