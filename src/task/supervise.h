// Runs one program in a workbench and watches over it until nothing of it is left: its streams, its
// terminal, its deadline, and the signals that the user sends to Mayfly.

#pragma once

#include <functional>
#include <string_view>

#include "os/signals.h"
#include "sandbox/workbench.h"
#include "task/console.h"

namespace mayfly::task {

enum class Stream { output, errors };

// Sees all that a program prints. False ends the program, as having printed too much.
using OutputHandler = std::function<Result<bool>(Stream, std::string_view)>;

struct Supervision {
  Console console;
  int typing = -1;  // From listen_for_typing.
  os::Deadline deadline;

  OutputHandler on_output;

  // Another descriptor to wait on, and what to do when it is readable. An error ends the program.
  int service = -1;
  std::function<Result<>()> serve;

  // If set, what it returns is shown and given to on_output in place of what the program printed.
  // It is called with nothing at each stream's end.
  std::function<std::string(Stream, std::string_view)> render;
};

struct Ending {
  enum class Cause { exit, deadline, signal, output };

  Cause cause = Cause::exit;
  std::optional<os::ExitStatus> status;  // Absent if the workbench had to be destroyed.
  int signal = 0;                        // The one that Mayfly got.
};

// The signals that supervise() answers.
Result<os::Signals> watch_signals();
bool asks_to_stop(int signal);

Result<Ending> supervise(sandbox::Workbench& workbench, sandbox::Program program,
                         const os::Signals& signals, const Supervision& supervision);

}  // namespace mayfly::task
