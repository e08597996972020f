// Signals as a readable descriptor, so that no handler ever runs.

#pragma once

#include <initializer_list>
#include <optional>

#include "os/fd.h"

namespace mayfly::os {

class Signals {
 public:
  // Blocks these for the rest of the process's life. Children start with none blocked.
  static Result<Signals> watch(std::initializer_list<int> numbers);

  int fd() const { return fd_.get(); }

  // Never waits.
  std::optional<int> next() const;

 private:
  explicit Signals(Fd fd) : fd_(std::move(fd)) {}

  Fd fd_;
};

}  // namespace mayfly::os
