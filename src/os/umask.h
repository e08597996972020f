// The umask of a workbench, for writing the files that one will show.

#pragma once

#include <sys/stat.h>

#include <optional>
#include <utility>

namespace mayfly::os {

// While it lives, the modes of new files do not depend on who started Mayfly. Child processes
// inherit it, so it must not be held around anything that writes the user's own files.
class StandardUmask {
 public:
  StandardUmask() : callers_(::umask(022)) {}
  StandardUmask(StandardUmask&& other) noexcept : callers_(std::exchange(other.callers_, {})) {}
  ~StandardUmask() {
    if (callers_) ::umask(*callers_);
  }

 private:
  std::optional<mode_t> callers_;
};

}  // namespace mayfly::os
