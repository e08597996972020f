// The conversation between a supervisor and its workbench's init:
//
//   Construct (with descriptors)  ->  Ready
//   Program (with its cgroup)     ->  Started (with the streams), any number of Suspended, Exited
//
// Signal, Settle and Join may come while the program runs, and get no reply here.
// Init may answer anything with an Error, and then exits. It also exits if the supervisor is gone.

#pragma once

#include <sys/types.h>

#include <variant>

#include "os/error.h"
#include "os/process.h"
#include "sandbox/blueprint.h"

namespace mayfly::sandbox {

// Init's end of the channel.
inline constexpr int init_channel_fd = 3;

struct Construct {
  Blueprint blueprint;
  uid_t uid = 0;
  gid_t gid = 0;

  // Started by root, init can open nothing itself: each of host_paths(blueprint) comes with this
  // message, in order, as a detached mount.
  bool from_root = false;

  bool on_gvisor = false;  // The blueprint has been through add_gvisor().

  void fields(auto& visit) { visit(blueprint, uid, gid, from_root, on_gvisor); }
};

// For every process of the task.
struct Signal {
  int number = 0;
  bool is_from_terminal = false;  // Then only for the job in its foreground.

  void fields(auto& visit) { visit(number, is_from_terminal); }
};

// Comes with a descriptor, which init closes when it has finished what it was doing.
struct Settle {};

// Another program, beside the first. Its descriptors: the cgroup, and then the line of usher.h. To
// gVisor's guest, the program's streams come in place of the cgroup.
struct Join {
  Program program;

  void fields(auto& visit) { visit(program); }
};

using Request = std::variant<Construct, Program, Signal, Settle, Join>;

// Its descriptors are those of open_network().
struct Ready {};

// Its descriptors: input, output and, if separate, errors. A terminal is both of the first two.
struct Started {};

// The program was stopped at its terminal, and init has stopped all the rest.
struct Suspended {};

// The program has ended, and no other process of the task is left.
struct Exited {
  os::ExitStatus status;

  // That it left running; on gVisor, the most that it was seen to have. Counted only under
  // Program::max_processes.
  uint64_t processes = 0;

  void fields(auto& visit) { visit(status, processes); }
};

using Reply = std::variant<Ready, Started, Suspended, Exited, Error>;

// The sources of a mount and then its state folder, if it has one.
Strings host_paths(const Mount& mount);

}  // namespace mayfly::sandbox
