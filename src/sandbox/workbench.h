// The supervisor's handle on one workbench: a set of namespaces whose first process is Mayfly's
// init. Destroying the handle, or the supervisor's death, ends every process in it.

#pragma once

#include <optional>

#include "os/channel.h"
#include "os/process.h"
#include "sandbox/blueprint.h"
#include "sandbox/identity.h"
#include "sandbox/network.h"

namespace mayfly::sandbox {

// The supervisor's ends of a program's standard streams, all non-blocking.
struct Streams {
  os::Fd input;
  os::Fd output;
  os::Fd errors;  // Only if separate.
};

class Workbench {
 public:
  // Starts init, which makes its namespaces while the caller works out the blueprint.
  static Result<Workbench> launch();

  // Returns when all mounts and protections are in place.
  Result<NetworkEnds> construct(const Blueprint& blueprint);

  // A program that cannot be run says so on its error stream and exits with 126 or 127.
  Result<Streams> start(const Program& program);

  // Readable when next() has something to say.
  int fd() const { return channel_.fd(); }

  // The program's status, once it and everything else in the workbench have ended. Nothing if it
  // was suspended at its terminal; signal(SIGCONT) continues it.
  Result<std::optional<os::ExitStatus>> next();

  // To every process of the task.
  void signal(int number);

  // Returns when no process of the task is left.
  void destroy() { init_ = os::Child(); }

 private:
  Workbench(Identity identity, os::Child init, os::Channel channel)
      : identity_(identity), init_(std::move(init)), channel_(std::move(channel)) {}

  Identity identity_;
  os::Child init_;
  os::Channel channel_;
};

}  // namespace mayfly::sandbox
