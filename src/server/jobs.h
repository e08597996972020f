// Work done by a child: this executable, with arguments that make it print one JSON document.

#pragma once

#include <array>

#include "gateway/io/event_loop.h"
#include "os/text.h"
#include "task/admission/host.h"

namespace mayfly::server {

// As on the command line.
inline constexpr int host_failure_exit = 125;

// Each lane has its own concurrency limit, so that a flood of one kind of job cannot block others.
enum class Lane {
  reading,
  writing,
  driving,  // Those that last as long as a task's command or checks.
  stopping,
  halting,
  maintenance,     // The server's own.
  viewer_waiting,  // These two count replies that are open, and have no job.
  controller_waiting,
};

struct JobRequest {
  Lane lane = Lane::writing;
  Strings arguments;
  std::string input;
  bool has_large_output = false;  // Then to the store's disk, and not to memory.
  bool dies_with_caller = false;  // Otherwise it runs to its end, whoever has left.
};

class Job {
 public:
  struct State;
  explicit Job(std::shared_ptr<State> state) : state_(std::move(state)) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // Returns false while the job runs, and wakes `waiter` when it ends. If the job printed an error,
  // returns that error.
  Result<bool> has_ended(gateway::Waker waiter) const;

  // What it printed, from the start.
  int output() const;
  Result<std::string> text() const;

 private:
  std::shared_ptr<State> state_;
};

class JobRunner {
 public:
  JobRunner(const task::Host& host, gateway::EventLoop& loop) : host_(host), loop_(loop) {}

  Result<std::shared_ptr<Job>> start(const JobRequest& request);
  Result<std::shared_ptr<gateway::ResourceShare>> reserve_slot(Lane lane);

 private:
  const task::Host& host_;
  gateway::EventLoop& loop_;
  std::array<size_t, 8> taken_{};
};

}  // namespace mayfly::server
