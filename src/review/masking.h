// Overwrites with asterisks what the secrets gate would find. Sizes do not change, and a token
// keeps its prefix, so that a reader can tell what stood there.

#pragma once

#include <string>
#include <string_view>

#include "review/secret_finder.h"

namespace mayfly::review {

// For a whole text. Mask first and shorten afterwards: half a token is not recognised.
std::string masked(std::string_view text);

// The same, and the task's own values too.
std::string masked(std::string_view text, const SecretFinder& finder);

// For text that arrives in pieces. All that it ever keeps back is an unfinished word that has
// begun like a secret, so a prompt or an echo is not delayed.
class Masker {
 public:
  std::string pass(std::string_view piece, const SecretFinder& finder);

  // Releases what was kept back. The next piece begins a new text.
  std::string finish(const SecretFinder& finder);

 private:
  std::string recent_;  // As it came.
  std::string masked_;  // The same bytes, as they leave.
  size_t released_ = 0;
  size_t resume_ = 0;
};

}  // namespace mayfly::review
