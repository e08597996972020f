#include "os/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace mayfly::os {

bool is_terminal(int fd) {
  return ::isatty(fd) == 1;
}

bool is_foreground(int fd) {
  const pid_t group = ::tcgetpgrp(fd);
  return group < 0 || group == ::getpgrp();  // Job control applies only to one's own terminal.
}

WindowSize window_size(int fd) {
  winsize size{};
  if (::ioctl(fd, TIOCGWINSZ, &size) < 0 || size.ws_col == 0) return {};
  return {size.ws_row, size.ws_col};
}

void set_window_size(int fd, WindowSize size) {
  const winsize wanted{.ws_row = size.rows, .ws_col = size.columns};
  ::ioctl(fd, TIOCSWINSZ, &wanted);
}

RawTerminal::RawTerminal(int fd) : fd_(fd) {
  termios settings{};
  if (::tcgetattr(fd, &settings) < 0) return;
  saved_ = settings;
  ::cfmakeraw(&settings);
  ::tcsetattr(fd, TCSADRAIN, &settings);
}

RawTerminal::~RawTerminal() {
  if (saved_) ::tcsetattr(fd_, TCSADRAIN, &*saved_);
}

}  // namespace mayfly::os
