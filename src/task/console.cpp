#include "task/console.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <fmt/core.h>

#include "store/layout.h"

namespace mayfly::task {
namespace {

bool user_is_at_terminal() {
  return os::is_terminal(STDIN_FILENO) && os::is_terminal(STDOUT_FILENO) &&
         os::is_foreground(STDIN_FILENO);
}

// By way of the folder's descriptor, since a socket's address holds only 107 bytes.
Result<os::Fd> typing_socket(const os::Dir& folder,
                             int (*attach)(int, const sockaddr*, socklen_t)) {
  os::Fd socket = TRY(
      os::own(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("/proc/self/fd/{}/{}", folder.fd(), store::layout::console)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  TRY(checked(attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              "use the task's console"));
  return socket;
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
  return typing_socket(folder, ::bind);
}

Result<os::Fd> connect_for_typing(const os::Dir& folder) {
  return typing_socket(folder, ::connect);
}

}  // namespace mayfly::task
