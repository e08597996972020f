// How a task's command is connected to the user.

#pragma once

#include <optional>
#include <string>

#include "os/dir.h"
#include "os/terminal.h"

namespace mayfly::task {

struct Console {
  // The user's descriptors, each -1 if that stream is not passed through.
  int input = -1;
  int output = -1;
  int errors = -1;

  // The command gets a terminal of this size. With no `input`, its keys come from `attach`.
  std::optional<os::WindowSize> terminal;

  // The standard streams, through a terminal if both input and output are one.
  static Console standard();

  // No streams, and a terminal if the user is at one now.
  static Console detached();

  bool is_interactive() const { return terminal && input >= 0; }
};

// What `attach` sends to a detached task, in one datagram. Output goes the other way by the log, so
// a slow reader never holds a task up.
struct Typing {
  std::string keys;
  os::WindowSize size;

  void fields(auto& visit) { visit(keys, size); }
};

inline constexpr size_t max_typing_size = 8192;

// The socket lies in the task's folder, which only the user can enter and no workbench has.
Result<os::Fd> listen_for_typing(const os::Dir& folder);
Result<os::Fd> connect_for_typing(const os::Dir& folder);

}  // namespace mayfly::task
