// The supervisor's handle on one workbench: a set of namespaces whose first process is Mayfly's
// init. Destroying the handle, or the supervisor's death, ends every process in it.

#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "os/channel.h"
#include "os/process.h"
#include "sandbox/blueprint.h"
#include "sandbox/cgroup.h"
#include "sandbox/identity.h"
#include "sandbox/network.h"

namespace mayfly::sandbox {

// The supervisor's ends of a program's standard streams, all non-blocking.
struct Streams {
  os::Fd input;
  os::Fd output;
  os::Fd errors;  // Only if separate.
};

// A program that was started beside the first. Destroying this ends its process group.
class Joined {
 public:
  using News = std::variant<Streams, os::ExitStatus>;

  explicit Joined(os::Fd line) : line_(std::move(line)) {}

  // Readable when next() has something to say.
  int fd() const { return line_.fd(); }

  // First its streams, and then its status. The code "sandbox.lost" if it was killed unheard.
  Result<News> next();

  // Ends its process group. next() still tells of that.
  void end() const;

 private:
  os::Channel line_;
};

class Workbench {
 public:
  // Starts init, which makes its namespaces while the caller works out the blueprint.
  static Result<Workbench> launch();

  // Before construct(). The program will run on the kernel of this runsc.
  void use_gvisor(std::string runsc) { runsc_ = std::move(runsc); }
  bool is_on_gvisor() const { return !runsc_.empty(); }

  // Returns when all mounts and protections are in place. `meanwhile` runs while init makes them.
  Result<NetworkEnds> construct(const Blueprint& blueprint,
                                const std::function<Result<>()>& meanwhile);

  // The one that the program will start in. Whoever sets it removes it.
  Cgroup& cgroup() { return cgroup_; }

  pid_t init_pid() const { return init_.pid(); }

  // A folder of the workbench. Only before start(), while no link there can be the task's.
  Result<os::Dir> open_inside(const std::string& path) const;

  // Where the kernel shares processors out by session, has this one yield to the user's own, and so
  // to the kill switch. Call it again while the workbench is busy.
  void give_way();

  // The id by which its /proc lists init.
  pid_t init_in(const os::Dir& proc) const;

  // A program that cannot be run says so on its error stream and exits with 126 or 127.
  Result<Streams> start(const Program& program);

  // After start(), and with that program's limits. It waits for nothing.
  Result<Joined> join(Program program);

  // The task's id on the host, if root has started it.
  std::optional<uid_t> id_lent_by_root() const {
    return identity_.from_root ? std::optional(identity_.host_uid) : std::nullopt;
  }

  // Readable when next() has something to say.
  int fd() const { return channel_.fd(); }

  // The program's status, once it and everything else in the workbench have ended. Nothing if it
  // was suspended at its terminal; signal(SIGCONT) continues it.
  Result<std::optional<os::ExitStatus>> next();

  // To every process of the task.
  void signal(int number);

  // Needs a cgroup with a freezer. When frozen, nothing in the workbench changes a file.
  Result<> set_frozen(bool frozen);

  // If the program had Program::max_processes: how many it left running or, on gVisor, its peak.
  uint64_t processes_at_exit() const { return processes_at_exit_; }

  // With the cgroup's freezer, or else with SIGSTOP. Returns once it is so. Until it is undone,
  // neither SIGCONT nor set_frozen() lets the task run.
  Result<> set_paused(bool paused);

  // Every process of the task, paused or not. next() then tells of the program's end.
  void kill();

  // Returns when no process of the task is left.
  void destroy();

 private:
  Workbench(Identity identity, os::Child init, os::Channel channel)
      : identity_(identity), init_(std::move(init)), channel_(std::move(channel)) {}

  Identity identity_;
  os::Child init_;
  os::Channel channel_;
  std::string runsc_;
  os::Fd autogroup_;
  bool is_paused_ = false;
  Cgroup cgroup_;
  std::optional<uint64_t> max_file_size_;
  std::optional<uint64_t> max_processes_;
  uint64_t processes_at_exit_ = 0;
};

}  // namespace mayfly::sandbox
