// Runs one program in a workbench and watches over it until nothing of it is left: its streams, its
// terminal, its deadline, and the signals that the user sends to Mayfly.

#pragma once

#include <poll.h>

#include <functional>
#include <string_view>

#include "os/signals.h"
#include "sandbox/workbench.h"
#include "task/console.h"

namespace mayfly::task {

// How long a program has to end by itself once asked to.
inline constexpr Duration grace = std::chrono::seconds(2);

enum class Stream { output, errors };

// Sees all that a program prints. False ends the program, as having printed too much.
using OutputHandler = std::function<Result<bool>(Stream, std::string_view)>;

// Another descriptor to wait on, and what to do when it is readable. An error ends the program.
struct Service {
  int fd = -1;
  std::function<Result<>()> serve;
};

// The same for descriptors that come and go. `serve` gets those that `list` has just added.
struct Services {
  std::function<void(std::vector<pollfd>&)> list;
  std::function<Result<>(std::span<const pollfd>)> serve;
};

// What the supervisor wants, having looked the task over.
struct Review {
  std::optional<Duration> stop_after;  // The program has this long to end by itself.
  std::optional<Duration> next;        // At the latest.
};

struct Supervision {
  Console console;
  int typing = -1;  // From listen_for_typing.
  os::Deadline deadline;

  OutputHandler on_output;
  std::vector<Service> services;
  std::optional<Services> passing_services;

  // Called after whatever happens, with the time for which the program has run.
  std::function<Result<Review>(Duration)> review;

  // For Mayfly's own questions about the work, which are also asked after a stop. Such a program is
  // not ended by task.stop, and is charged to no budget.
  bool is_inquiry = false;

  // If set, gives the time since it was last asked that does not count as the program's.
  std::function<Duration()> excused_time;

  // If set, what the program prints is not taken while this is true.
  std::function<bool()> holds_output;

  // If set, what it returns is shown and given to on_output in place of what the program printed.
  // It is called with nothing at each stream's end.
  std::function<std::string(Stream, std::string_view)> render;
};

struct Ending {
  enum class Cause { exit, deadline, signal, output, review };

  Cause cause = Cause::exit;
  std::optional<os::ExitStatus> status;  // Absent if the workbench had to be destroyed.
  int signal = 0;                        // The one that Mayfly got.
  Duration time{};                       // Without any for which it was suspended.
};

// The signals that supervise() answers.
Result<os::Signals> watch_signals();
bool asks_to_stop(int signal);

Result<Ending> supervise(sandbox::Workbench& workbench, sandbox::Program program,
                         const os::Signals& signals, const Supervision& supervision);

}  // namespace mayfly::task
