// Work done by a child: this executable, with arguments that make it print one JSON document.

#pragma once

#include <array>

#include "gateway/loop.h"
#include "os/text.h"
#include "task/host.h"

namespace mayfly::server {

// As on the command line.
inline constexpr int host_failure_exit = 125;

// Each has its own limit, so that a flood of one kind leaves room for the others.
enum class Lane {
  looking,
  acting,
  driving,  // Those that last as long as a task's command or checks.
  stopping,
  halting,
  upkeep,          // The server's own.
  viewer_waiting,  // These two count replies that are open, and have no job.
  controller_waiting,
};

struct JobRequest {
  Lane lane = Lane::acting;
  Strings arguments;
  std::string input;
  bool prints_much = false;       // Then to the store's disk, and not to memory.
  bool dies_with_caller = false;  // Otherwise it runs to its end, whoever has left.
};

class Job {
 public:
  struct State;
  explicit Job(std::shared_ptr<State> state) : state_(std::move(state)) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // False until it has ended; `asker` is then woken. The error is the one that it printed.
  Result<bool> has_ended(gateway::Waker asker) const;

  // What it printed, from the start.
  int output() const;
  Result<std::string> text() const;

 private:
  std::shared_ptr<State> state_;
};

class Jobs {
 public:
  Jobs(const task::Host& host, gateway::Loop& loop) : host_(host), loop_(loop) {}

  Result<std::shared_ptr<Job>> start(const JobRequest& request);
  Result<std::shared_ptr<gateway::Share>> take_place(Lane lane);

 private:
  const task::Host& host_;
  gateway::Loop& loop_;
  std::array<size_t, 8> taken_{};
};

}  // namespace mayfly::server
