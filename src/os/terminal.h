// The user's terminal.

#pragma once

#include <termios.h>

#include <cstdint>
#include <optional>

#include "os/fd.h"

namespace mayfly::os {

struct WindowSize {
  uint16_t rows = 24;
  uint16_t columns = 80;

  void fields(auto& visit) { visit(rows, columns); }
};

bool is_terminal(int fd);

// Whether this process may read the terminal without being stopped for it.
bool is_foreground(int fd);

WindowSize window_size(int fd);
void set_window_size(int fd, WindowSize size);

// Passes every byte through untouched while it lives, then restores the settings.
class RawTerminal {
 public:
  explicit RawTerminal(int fd);
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

 private:
  int fd_;
  std::optional<termios> saved_;
};

}  // namespace mayfly::os
