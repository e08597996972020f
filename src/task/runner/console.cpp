#include "task/runner/console.h"

#include <unistd.h>

#include "os/socket.h"
#include "store/layout.h"

namespace mayfly::task {
namespace {

bool user_is_at_terminal() {
  return os::is_terminal(STDIN_FILENO) && os::is_terminal(STDOUT_FILENO) &&
         os::is_foreground(STDIN_FILENO);
}

}  // namespace

Console Console::standard() {
  Console console{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  if (user_is_at_terminal()) {
    console.terminal = os::window_size(STDOUT_FILENO);
    if (os::is_terminal(STDERR_FILENO)) console.errors = -1;  // It shares the terminal inside too.
  }
  return console;
}

Console Console::detached() {
  Console console;
  if (user_is_at_terminal()) console.terminal = os::window_size(STDOUT_FILENO);
  return console;
}

Result<os::Fd> listen_for_typing(const os::Dir& folder) {
  return os::bind_local(SOCK_DGRAM, os::socket_path(folder.fd(), store::layout::console));
}

Result<os::Fd> connect_for_typing(const os::Dir& folder) {
  return os::connect_local(SOCK_DGRAM, os::socket_path(folder.fd(), store::layout::console));
}

}  // namespace mayfly::task
