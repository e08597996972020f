// Finding the pod of a Job, or the reason why it has none.

#pragma once

#include "cluster/kubectl.h"

namespace mayfly::cluster {

struct Pod {
  std::string name;
  std::string node;
  std::string task;
  std::string task_class;
  bool is_running = false;
  bool is_leaving = false;
  bool has_ended = false;
  std::optional<Error> obstacle;  // Why it is not running.
  bool cannot_start = false;
};

Pod read_pod(const Json& document);

class PodFinder {
 public:
  // With `is_replaced`, a pod that is being deleted is passed over for its successor.
  PodFinder(const Kubectl& kubectl, std::string job, Duration timeout, bool is_replaced)
      : kubectl_(kubectl), job_(std::move(job)), timeout_(timeout), is_replaced_(is_replaced) {}

  // Call look() when this is readable, and every second.
  int fd() const { return changes_.get(); }

  // The error "cluster.lost" says that the Job has ended or gone, and "cluster.unreachable" that it
  // is worth trying again. With any other, its pod will not start.
  Result<std::optional<Pod>> look();

  // Empty if none is known.
  std::string obstacle() const { return obstacle_ ? obstacle_->message : ""; }

 private:
  Result<> read_changes();
  Result<> ask_about_job();
  Result<> read_events(const std::string& object);

  const Kubectl& kubectl_;
  std::string job_;
  Duration timeout_;
  bool is_replaced_;
  os::Clock::time_point began_ = os::Clock::now();
  os::Clock::time_point asked_ = began_;
  Duration between_questions_ = std::chrono::seconds(2);

  os::AsyncCommand watch_;
  os::Fd changes_;
  std::string unread_;
  std::map<std::string, Pod> pods_;
  std::optional<Error> obstacle_;
};

}  // namespace mayfly::cluster
